// Asks git itself whether a patch could show a secret file. Whatever it cannot answer quickly counts as a yes.
import { spawnSync } from "node:child_process";
import { systemCode } from "../../core/errors.ts";
import { isSecretPath } from "../../core/secret-files.ts";
import { fold } from "./paths.ts";

// The checks are synchronous, so a repository that is too large for them is left alone for a while.
const TIMEOUT_MS = 1000;
const PAUSE_MS = 600_000;
const MAX_OUTPUT_BYTES = 16 * 2 ** 20;
const MAX_REMEMBERED = 100;
const LIST_CHANGED_FILES = "log --stdin -z -m --root --name-only --no-renames --no-show-signature --format=".split(" ");
/** The repository's config may be an agent's work. These would run a monitor, or a merge driver, that it names. */
const RUN_NOTHING = ["-c", "core.fsmonitor=false", "-c", "log.diffMerges=separate"];

const pausedUntilMs = new Map<string, number>();
/** By repository, the commits whose whole history was found clean. Commits never change, so only newer ones are read. */
const clearedCommits = new Map<string, string[]>();

function remember<Value>(memory: Map<string, Value>, key: string, value: Value): void {
  if (memory.size >= MAX_REMEMBERED) memory.clear();
  memory.set(key, value);
}

function askGit(repository: string, args: string[], input?: string): string | undefined {
  const key = `${args[0]} ${repository}`;
  if (Date.now() < (pausedUntilMs.get(key) ?? 0)) return undefined;
  const { status, stdout, error } = spawnSync("git", [...RUN_NOTHING, ...args], {
    cwd: repository,
    // Fetching a missing object would run the remote's programs. Older gits know only the second variable.
    env: { PATH: process.env.PATH, HOME: process.env.HOME, GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" },
    input,
    encoding: "utf8",
    timeout: TIMEOUT_MS,
    maxBuffer: MAX_OUTPUT_BYTES,
  });
  if (["ETIMEDOUT", "ENOBUFS"].includes(systemCode(error) ?? "")) remember(pausedUntilMs, key, Date.now() + PAUSE_MS);
  return status === 0 && !error ? stdout : undefined;
}

function listsNoSecret(listing: string | undefined): boolean {
  return listing !== undefined && ![...new Set(listing.split("\0"))].some((path) => isSecretPath(fold(path)));
}

/** Files that `git add .` would pick up count too, since that may come earlier in the same command. */
export function tracksNoSecret(repository: string): boolean {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--with-tree=HEAD"];
  return listsNoSecret(askGit(repository, args));
}

/** Covers every branch and tag, and the named revisions, which must be commits: a file's contents have an id too. */
export function historyHoldsNoSecret(repository: string, revisions: string[]): boolean {
  const resolved = askGit(repository, ["rev-parse", "--revs-only", "--all", "HEAD", ...revisions]);
  const commits = [...new Set(resolved?.match(/[0-9a-f]+/g))];
  if (commits.length === 0) return false;
  const cleared = clearedCommits.get(repository) ?? [];
  const range = [...commits.map((id) => `${id}^{commit}\n`), ...cleared.map((id) => `^${id}\n`)].join("");
  const isClean = listsNoSecret(askGit(repository, LIST_CHANGED_FILES, range));
  remember(clearedCommits, repository, isClean ? commits : []);
  return isClean;
}
