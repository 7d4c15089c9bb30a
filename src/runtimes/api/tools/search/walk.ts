import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { isSecretPath } from "../../../../core/secret-files.ts";
import { readText } from "../text-file.ts";
import { type IgnoreRule, ignoreRules } from "./glob.ts";
import type { Matcher } from "./matcher.ts";

const SKIPPED_NAMES = [".git", "node_modules"];
const MAX_GITIGNORE_BYTES = 100_000;
/** A folder that holds this is a gateway's home, and private but for its workspaces. */
const HOME_MARKER = "trunkline.db";
const HOME_PUBLIC_FOLDER = "workspaces";

async function rulesOf(folder: string): Promise<IgnoreRule[]> {
  return ignoreRules(await readText(join(folder, ".gitignore"), MAX_GITIGNORE_BYTES).catch(() => ""), folder);
}

/** The path and the folders above it, as far as the workspace or else the root, innermost first. */
function stepsDownTo(path: string, workspace: string): string[] {
  if (path === workspace || path === dirname(path)) return [];
  return [path, ...stepsDownTo(dirname(path), workspace)];
}

function isPrivateToHome(path: string): boolean {
  return basename(path) !== HOME_PUBLIC_FOLDER && existsSync(join(dirname(path), HOME_MARKER));
}

/** The files that a search may show, a folder's worth at a time. Both paths must have their links resolved. */
export async function* walk(start: string, workspace: string, matcher: Matcher): AsyncGenerator<string[]> {
  const steps = stepsDownTo(start, workspace);
  if (isSecretPath(relative(workspace, start)) || steps.some(isPrivateToHome)) {
    throw new Error("That path holds secrets, and is never searched.");
  }
  if (!(await stat(start)).isDirectory()) return yield [start];

  const above = relative(workspace, start).startsWith("..") ? [] : steps.map(dirname).reverse();
  const inherited = await Promise.all(above.map(rulesOf));
  yield* walkFolder(start, inherited.flat(), matcher);
}

async function* walkFolder(folder: string, inherited: IgnoreRule[], matcher: Matcher): AsyncGenerator<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const holds = (name: string) => entries.some((entry) => entry.name === name);
  const rules = holds(".gitignore") ? [...inherited, ...(await rulesOf(folder))] : inherited;
  const isHome = holds(HOME_MARKER);

  // A link is neither a file nor a folder here, so none is followed.
  const paths = entries
    .filter((entry) => entry.isFile() || entry.isDirectory())
    .filter(({ name }) => !SKIPPED_NAMES.includes(name) && !isSecretPath(name) && !name.includes("\n"))
    .filter(({ name }) => !isHome || name === HOME_PUBLIC_FOLDER)
    .map((entry) => join(folder, entry.name) + (entry.isDirectory() ? "/" : ""))
    .sort();
  const hits = await matcher.matchLines(
    rules.map((rule) => rule.pattern),
    paths.join("\n"),
  );
  const ignored = new Set(hits.filter((hit) => rules[hit.pattern]?.ignores).map((hit) => hit.text));
  const kept = paths.filter((path) => !ignored.has(path));

  yield kept.filter((path) => !path.endsWith("/"));
  for (const path of kept) {
    if (path.endsWith("/")) yield* walkFolder(path, rules, matcher);
  }
}
