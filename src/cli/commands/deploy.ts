import { type SpawnOptions, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { create } from "tar";
import { UserError } from "../../core/errors.ts";
import { DEPLOY_SCRIPT } from "../deploy-script.ts";
import { note, shellWord } from "../output.ts";
import { check } from "./config.ts";

interface Options {
  identity?: string;
  port?: string;
  sshOption?: string[];
  restart?: boolean;
  tests: boolean;
}

function run(program: string, args: string[], options: SpawnOptions, failure: string): void {
  const { status, error } = spawnSync(program, args, options);
  if (status !== 0) throw error ?? new UserError("unavailable", failure);
}

/** The built program, with a manifest that names only what it needs to run. */
async function pack(root: string, folder: string): Promise<string> {
  const { name, version, type, dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name, version, type, dependencies }));
  cpSync(join(root, "dist"), join(folder, "dist"), { recursive: true });
  const file = join(folder, "package.tgz");
  await create({ file, cwd: folder, gzip: true, portable: true }, ["package.json", "dist"]);
  return file;
}

export async function deploy(host: string, { identity, port, sshOption = [], restart, tests }: Options): Promise<void> {
  const root = dirname(dirname(realpathSync(process.argv[1] ?? "")));
  await check();
  if (tests && existsSync(join(root, "tests"))) {
    note("Running the tests…");
    run("npm", ["test"], { cwd: root, stdio: ["ignore", 2, 2] }, "The tests failed, so nothing was deployed.");
  }

  const folder = mkdtempSync(join(tmpdir(), "trunkline-deploy-"));
  try {
    note(`Sending the package to ${host}…`);
    const flags = [
      ...(identity ? ["-i", identity] : []),
      ...(port ? ["-p", port] : []),
      ...sshOption.flatMap((option) => ["-o", option]),
    ];
    // A login shell, since that is where people put Node and the agent CLIs on their PATH.
    const remote = `bash -lc ${shellWord(DEPLOY_SCRIPT)} deploy ${restart ? "restart" : "install"}`;
    const stdio: SpawnOptions["stdio"] = [openSync(await pack(root, folder), "r"), "inherit", "inherit"];
    run("ssh", [...flags, "--", host, remote], { stdio }, `The deployment to ${host} failed.`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
