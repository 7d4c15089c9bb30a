// What CLIs have in common when their tool calls are put in the policy's terms.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { GATEWAY_SERVER_NAME, type Launch } from "../../core/runtime.ts";
import { SECRET_GLOBS } from "../../core/secret-files.ts";
import type { ToolAction } from "../../core/tool-call.ts";
import { homeOf } from "./launch.ts";

export type ToolInput = Record<string, unknown>;

/** No further "__": that would be a server called, say, `trunkline__x`. */
export const GATEWAY_TOOL = new RegExp(`^mcp__${GATEWAY_SERVER_NAME}__(?!_)(?!.*__)`);
/** Not tied to the start of a line, since CLIs forgive indentation. To find a path too many is safe. */
const PATCHED_PATH = /\*\*\* (?:(?:Add|Update|Delete) File|Move to): ?([^\n]*)/g;

export const SECRET_GLOBS_IN_ANY_CASE = SECRET_GLOBS.map((glob) =>
  glob.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`),
);
/** One ripgrep glob, for CLIs that take no more than one. */
export const WITHOUT_SECRETS = `!{${SECRET_GLOBS_IN_ANY_CASE.join(",")}}`;

/** With `~` for the CLI's home. No path at all means the folder itself. */
export function absolutePath(path: unknown, launch: Launch, cwd = launch.workspace): string {
  const expanded = String(path ?? ".").replace(/^~(?=\/|$)/, () => homeOf(launch));
  return resolve(cwd, expanded);
}

/** A search that leaves out secrets. That does not apply to a file that is named outright, which is a read. */
export function searchAction(path: string): ToolAction {
  try {
    return { kind: statSync(path).isDirectory() ? "search" : "read", paths: [path] };
  } catch {
    return { kind: "read", paths: [path] };
  }
}

export function patchAction(patch: unknown, launch: Launch, cwd?: string): ToolAction | undefined {
  const preview = String(patch).trim();
  const names = Array.from(preview.matchAll(PATCHED_PATH), ([, name = ""]) => name);
  // Where a name is padded, what the CLI trims decides which file is meant.
  if (names.length === 0 || names.some((name) => /^[\s\u0085]|[\s\u0085]$/.test(name))) return undefined;
  return { kind: "write", paths: names.map((name) => absolutePath(name, launch, cwd)), preview };
}

export function diff(before: unknown, after: unknown): string {
  return `${String(before).replace(/^/gm, "- ")}\n${String(after).replace(/^/gm, "+ ")}`;
}
