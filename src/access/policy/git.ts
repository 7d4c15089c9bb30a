import { dirname, join, resolve } from "node:path";
import { historyHoldsNoSecret, tracksNoSecret } from "./git-secrets.ts";
import { hasFlag, type Options, readOptions } from "./options.ts";
import { entryAt, isWithin, realPath } from "./paths.ts";
import type { Read } from "./read-only.ts";
import type { Step } from "./steps.ts";

const SUMMARIES = ["--stat", "--shortstat", "--numstat", "--name-only", "--name-status", "--no-patch"];
const DIFF_FLAGS = `${SUMMARIES.join(" ")} -p -w --patch --unified --color --no-color --no-ext-diff`;
const LOG_FLAGS = `${DIFF_FLAGS} -0 -n= --max-count= --oneline --graph --decorate --all --reverse --no-merges
  --first-parent --abbrev-commit --pretty --format --date= --since= --until= --author= --grep=`;
const FLAGS = new Map([
  ["status", "-s -b --short --branch --porcelain --untracked-files --ignored"],
  ["branch", "-a -r -v --all --remotes --list --show-current"],
  ["rev-parse", "--abbrev-ref --short --verify --show-toplevel --is-inside-work-tree"],
  ["ls-files", "-c -m -o --cached --modified --others --exclude-standard"],
  ["diff", `${DIFF_FLAGS} --cached --staged`],
  ["log", LOG_FLAGS],
  ["show", LOG_FLAGS],
]);
/** A `:` can name any file of any commit, and a pathspec has wildcards of its own. */
const INDIRECT_NAME = /[:*?[\\]/;
const OBJECT_ID = /(^|\.\.|-g)[0-9a-f]{4,}($|\^|\.\.)/i;
/** git reads `HEAD^!` as a commit even when a file has that name. */
const REVISION_SYNTAX = /[~^]|@\{|\.\./;

/** The folder of the repository that git would use, or `cwd` if there is none. */
function repositoryOf(cwd: string): string | undefined {
  for (let folder = cwd; ; folder = dirname(folder)) {
    // Ordinary edits can lay out a bare repository, whose config names programs for git to run.
    if (entryAt(join(folder, "HEAD"))) return undefined;
    if (entryAt(join(folder, ".git"))) return folder;
    if (folder === "/") return cwd;
  }
}

/** What is limited to named files shows no secret, whatever the repository holds. */
function printsOnlyNamedFiles(subcommand: string, options: Options, cwd: string): boolean {
  const isPatchByDefault = (subcommand === "diff" || subcommand === "show") && !hasFlag(options, ...SUMMARIES);
  const isPatch = isPatchByDefault || hasFlag(options, "-p", "--patch", "--unified");
  // An object id may be that of a file's contents, which git prints whatever the paths say.
  const mayPrintObjects = subcommand === "show" || (subcommand === "diff" && isPatch);
  if (mayPrintObjects && options.operands.some(({ text }) => OBJECT_ID.test(text))) return false;
  const paths = options.afterDashes ?? options.operands;
  const isFile = (name: string) => !REVISION_SYNTAX.test(name) && entryAt(realPath(name, cwd))?.isFile();
  return !isPatch || (paths.length > 0 && paths.every(({ text }) => isFile(text)));
}

function hasNoSecretToPrint(subcommand: string, options: Options, cwd: string, repository: string): boolean {
  const names = options.operands.map(({ text }) => text);
  // Given a path outside the repository, `git diff` compares plain folders, tracked or not.
  const paths = names.flatMap((name) => [resolve(realPath(cwd), name), realPath(name, cwd)]);
  if (!paths.every((path) => isWithin(repository, path)) || !tracksNoSecret(repository)) return false;
  const revisions = names.slice(0, names.length - (options.afterDashes?.length ?? 0));
  if (subcommand === "diff" && revisions.every((name) => name === "HEAD")) return true;
  return historyHoldsNoSecret(repository, revisions);
}

export function gitReads({ args, cwd }: Step): Read[] | undefined {
  const [first, ...rest] = args[0]?.text === "--no-pager" ? args.slice(1) : args;
  const subcommand = first?.text ?? "";
  const known = FLAGS.get(subcommand);
  const options = known === undefined ? undefined : readOptions(rest, known);
  const repository = repositoryOf(realPath(cwd));
  if (!options || !repository) return undefined;
  const names = options.operands.map(({ text }) => text);
  if (names.some((name) => INDIRECT_NAME.test(name))) return undefined;
  if (subcommand === "branch" && names.length > 0) return undefined;
  const isHarmless =
    printsOnlyNamedFiles(subcommand, options, cwd) || hasNoSecretToPrint(subcommand, options, cwd, repository);
  if (!isHarmless) return undefined;
  return [...names.map((path): Read => ({ use: "read", path })), { use: "tree-names", path: repository }];
}
