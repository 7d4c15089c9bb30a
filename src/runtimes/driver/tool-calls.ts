// What CLIs have in common when their tool calls are put in the policy's terms.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { GATEWAY_SERVER_NAME, type Launch } from "../../core/runtime.ts";
import { SECRET_GLOBS } from "../../core/secret-files.ts";

/** No further "__": that would be a server called, say, `trunkline__x`. */
export const GATEWAY_TOOL = new RegExp(`^mcp__${GATEWAY_SERVER_NAME}__(?!_)(?!.*__)`);

export const SECRET_GLOBS_IN_ANY_CASE = SECRET_GLOBS.map((glob) =>
  glob.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`),
);

/** With `~` for the CLI's home. */
export function absolutePath(path: string, cwd: string, { env }: Launch): string {
  const expanded = path.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir());
  return resolve(cwd, expanded);
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

export function diff(before: unknown, after: unknown): string {
  return `${String(before).replace(/^/gm, "- ")}\n${String(after).replace(/^/gm, "+ ")}`;
}
