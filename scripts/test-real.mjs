// Installs the pinned agent CLIs into .cache/clis and runs tests/real against them. Arguments go on to vitest.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const pins = join(root, "tests/real/clis");
const clis = join(root, ".cache/clis");

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: "inherit", ...options });
  if (error) throw error;
  return status ?? 1;
}

function installClis() {
  const lock = readFileSync(join(pins, "package-lock.json"), "utf8");
  const stamp = join(clis, "node_modules/.installed-lock");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  cpSync(pins, clis, { recursive: true });
  const status = run("npm", ["ci", "--no-audit", "--no-fund"], { cwd: clis });
  if (status !== 0) process.exit(status);
  writeFileSync(stamp, lock);
}

installClis();

// Nothing else of this environment gets through, so no test can find a real key or login.
const home = mkdtempSync(join(tmpdir(), "trunkline-real-"));
const env = {
  PATH: [join(clis, "node_modules/.bin"), process.env.PATH].join(delimiter),
  HOME: home,
  LANG: "C.UTF-8",
  TERM: process.env.TERM,
  CI: process.env.CI,
};
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "vitest.real.config.js"];
process.exitCode = run(process.execPath, [...vitest, ...process.argv.slice(2)], { cwd: root, env });
rmSync(home, { recursive: true, force: true });
