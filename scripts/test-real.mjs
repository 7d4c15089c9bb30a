// Runs tests/real against the pinned agent CLIs. Arguments go on to vitest.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tsImport } from "tsx/esm/api";
import { installClis, scratchEnvironment } from "./real-clis.mjs";

installClis();

// Only the migration test needs OpenClaw, which is large.
const files = process.argv.slice(2).filter((argument) => !argument.startsWith("-"));
if (files.length === 0 || files.some((file) => "tests/real/migrate.test.ts".includes(file))) {
  const { installOpenClaw } = await tsImport("../bench/subjects/openclaw.ts", import.meta.url);
  installOpenClaw();
}

const cwd = fileURLToPath(new URL("..", import.meta.url));
const home = mkdtempSync(join(tmpdir(), "trunkline-real-"));
const { TERM, CI, SCREENSHOTS } = process.env;
const env = { ...scratchEnvironment(home), TERM, CI, SCREENSHOTS };
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "vitest.real.config.js"];
const { status } = spawnSync(process.execPath, [...vitest, ...process.argv.slice(2)], { cwd, env, stdio: "inherit" });
process.exitCode = status ?? 1;
rmSync(home, { recursive: true, force: true });
