// Installs the package as users do, outside the checkout. It needs the npm registry, and can compile SQLite.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROGRAM, prepareGateway } from "../support/gateway.ts";

const PROJECT = dirname(dirname(PROGRAM));
const MAX_INSTALL_MB = 65;

const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

function megabytesIn(folder) {
  const isLeftover = (path) => /better-sqlite3\/build\//.test(path) && !path.endsWith("Release/better_sqlite3.node");
  const files = readdirSync(folder, { recursive: true }).filter((path) => !isLeftover(path));
  return files.reduce((bytes, path) => bytes + statSync(join(folder, path)).size, 0) / 1e6;
}

const WAYS = {
  "a packed tarball, globally"(folder) {
    npm(PROJECT, "pack", "--pack-destination", folder);
    npm(folder, "install", "--global", "--prefix", folder, join(folder, readdirSync(folder)[0]));
    return { program: join(folder, "bin/trunkline"), modules: join(folder, "lib/node_modules") };
  },
  "a git URL"(folder) {
    writeFileSync(join(folder, "package.json"), "{}");
    const commit = execFileSync("git", ["rev-parse", "HEAD"], { cwd: PROJECT, encoding: "utf8" }).trim();
    npm(folder, "install", `git+file://${PROJECT}#${commit}`);
    return { program: join(folder, "node_modules/.bin/trunkline"), modules: join(folder, "node_modules") };
  },
};

test.each(Object.keys(WAYS))("installed from %s, it answers a message and serves the web app", async (way) => {
  const gateway = prepareGateway();
  const folder = join(gateway.root, "install");
  mkdirSync(folder);
  const { program, modules } = WAYS[way](folder);
  const sizeMb = megabytesIn(modules);
  console.log(`Installed from ${way}: ${sizeMb.toFixed(1)} MB`);
  expect(sizeMb).toBeLessThanOrEqual(MAX_INSTALL_MB);

  const trunkline = (...args) => execFileSync(program, args, { env: gateway.env, cwd: gateway.root, encoding: "utf8" });
  trunkline("daemon", "start", "--detach");
  onTestFinished(() => void trunkline("daemon", "stop"));
  expect(trunkline("ask", "SAY[[installed]]")).toBe("installed\n");
  const { url } = JSON.parse(trunkline("daemon", "status", "--json"));
  const page = await (await fetch(`${url}/ui`)).text();
  const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], url));
  expect(script.headers.get("content-type")).toContain("javascript");
});
