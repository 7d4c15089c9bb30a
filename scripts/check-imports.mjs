// The import-direction rule: a folder of src/ may import only from itself and the folders below it here.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

const LAYERS = [
  "cli",
  "gateway",
  "migrate",
  "http",
  "commands",
  "tools",
  "channels",
  "schedule",
  "mesh",
  "sessions",
  "context",
  "knowledge",
  "boards",
  "workspaces",
  "access",
  "runtimes",
  "config",
  "store",
  "core",
];
const RELATIVE_IMPORT = /(?:from |import\(?\s*)"(\.[^"]+\.ts)"/g;

const depthOf = (path) => LAYERS.indexOf(path.split(sep)[0]);

function violationsIn(file) {
  if (depthOf(file) === -1) return [`src/${file} is in no known layer`];
  const source = readFileSync(join("src", file), "utf8");
  return [...source.matchAll(RELATIVE_IMPORT)]
    .map(([, specifier]) => join(dirname(file), specifier))
    .filter((target) => depthOf(target) < depthOf(file))
    .map((target) => `src/${file} imports ${target}, which is above it`);
}

const violations = readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".ts") && !file.endsWith(".test.ts"))
  .flatMap(violationsIn);

for (const violation of violations) console.error(violation);
process.exitCode = violations.length > 0 ? 1 : 0;
