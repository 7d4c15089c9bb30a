// Installs and builds what is missing or stale, so that `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const changedAtMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function newestIn(folder) {
  if (!existsSync(folder)) return 0;
  const files = readdirSync(folder, { recursive: true });
  return Math.max(...files.map((file) => changedAtMs(join(folder, file))));
}

function npm(...args) {
  // Progress goes to stderr, so that stdout stays the program's own.
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const installedAtMs = () => changedAtMs("node_modules/.package-lock.json");
if (installedAtMs() < changedAtMs("package-lock.json")) {
  // `ci` starts from nothing, which can mean compiling SQLite again.
  npm(existsSync("node_modules") ? "install" : "ci", "--include=dev", "--no-save");
}

const inputsChangedAtMs = Math.max(newestIn("src"), newestIn("web"), installedAtMs());
const builtAtMs = Math.min(changedAtMs("dist/trunkline.js"), changedAtMs("dist/web/index.html"));
if (builtAtMs < inputsChangedAtMs) npm("run", "build");
