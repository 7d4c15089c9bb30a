import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchEnvironment } from "../scripts/real-clis.mjs";
import { claudeAccount } from "./subjects/bare.ts";

/** What every measurement shares: the scripted model, in its own process, and a scratch folder. */
export interface Lab {
  modelUrl: string;
  newHome(): string;
  close(): void;
}

export const inProject = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export function writeJson(path: string, value: object): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(value));
}

export async function openLab(): Promise<Lab> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-bench-")));
  const args = ["--import=tsx", inProject("tests/support/model-stub/main.ts")];
  const model = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [firstLine] = await once(model.stdout, "data");
  return {
    modelUrl: String(firstLine).trim(),
    newHome: () => mkdtempSync(join(folder, "home-")),
    close() {
      model.kill();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** For a `claude` that the benchmark starts itself. */
export function claudeEnvironment(lab: Lab): NodeJS.ProcessEnv {
  return { ...scratchEnvironment(lab.newHome()), ...claudeAccount(lab.modelUrl) };
}
