import { execSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../lab.ts";
import { medianOf, millisecondsFor, settle, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { call } from "../subjects/http.ts";

const FOLDERS = 1000;
const FILES_PER_FOLDER = 50;
const CHANGE_TEN = "for n in 0 1 2 3 4 5 6 7 8 9; do echo more >> module-$n/0.txt; done";

function fill(workspace: string): void {
  mkdirSync(join(workspace, "dist"), { recursive: true });
  writeFileSync(join(workspace, "dist", "main.js"), "");
  writeFileSync(join(workspace, ".gitignore"), "dist/\n*.log\n");
  for (let folder = 0; folder < FOLDERS; folder++) {
    const path = join(workspace, `module-${folder}`);
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < FILES_PER_FOLDER; file++) {
      writeFileSync(join(path, `${file}.txt`), `A line of file ${file} in folder ${folder}.\n`.repeat(20));
    }
  }
}

async function timeChange(url: string): Promise<number> {
  const startedAtMs = performance.now();
  const reply = await call(`${url}/api/v1/sessions/bench/execute`, { query: `RUN[[${CHANGE_TEN}]]` });
  if (!reply.includes("Changed 10 files")) throw new Error(`Expected ten changed files, but got ${reply}`);
  return performance.now() - startedAtMs;
}

/** The least that git needs for the two snapshots: it neither limits sizes nor notes what it leaves out. */
async function timeGitAlone(lab: Lab): Promise<number> {
  const cwd = lab.newHome();
  fill(cwd);
  const snapshot = "git -c core.bigFileThreshold=1 add --all && git write-tree";
  const run = (script: string) => execSync(script, { cwd, env: { PATH: process.env.PATH } });
  run(`git init --quiet --initial-branch=main && ${snapshot}`);
  await settle();
  return medianOf(11, () => millisecondsFor(() => run(`${snapshot} && ${CHANGE_TEN} && ${snapshot}`)));
}

/** The whole turn is timed, so the checkpoint's own share is below this figure. */
export const checkpoints: Scenario = {
  name: "checkpoints",
  title: "A turn that changes 10 of 50,000 files",
  unit: "ms",
  target: { value: 300 },
  hasNoFloor: true,
  bare: { "git alone": timeGitAlone },
  measure(subject, lab) {
    const home = lab.newHome();
    fill(join(home, "trunkline", "workspaces", "main"));
    return using(subject(lab, { runtime: "api", home }), async () => {
      const { url } = JSON.parse(readFileSync(join(home, "trunkline", "gateway.json"), "utf8"));
      await call(`${url}/api/v1/sessions/create`, { session_id: "bench", mode: "yolo" });
      await timeChange(url);
      await settle();
      return medianOf(11, () => timeChange(url));
    });
  },
};
