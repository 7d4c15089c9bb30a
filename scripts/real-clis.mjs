// The pinned agent CLIs, installed into .cache/clis, outside the package's own dependencies.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const pins = fileURLToPath(new URL("../tests/real/clis", import.meta.url));
const clis = fileURLToPath(new URL("../.cache/clis", import.meta.url));

export function installClis() {
  const lock = readFileSync(join(pins, "package-lock.json"), "utf8");
  const stamp = join(clis, "node_modules/.installed-lock");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  cpSync(pins, clis, { recursive: true });
  execFileSync("npm", ["ci", "--no-audit", "--no-fund"], { cwd: clis, stdio: ["ignore", 2, 2] });
  writeFileSync(stamp, lock);
}

/**
 * Finds the pinned CLIs first. Nothing else of this environment gets through, so none can find a real key or login.
 * @param {string} home
 */
export function scratchEnvironment(home) {
  return { PATH: [join(clis, "node_modules/.bin"), process.env.PATH].join(delimiter), HOME: home, LANG: "C.UTF-8" };
}
