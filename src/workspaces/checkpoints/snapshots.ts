import { accessSync, constants, existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { entryAt, isWithin } from "../../access/policy/paths.ts";
import { UserError } from "../../core/errors.ts";
import { digest } from "../../core/ids.ts";
import { SECRET_GLOBS } from "../../core/secret-files.ts";
import { type GitOptions, GitTimeout, joinNul, runGit, splitNul } from "../git.ts";
import { stampOf } from "../paths.ts";
import { confinedTo } from "./confinement.ts";

const MAX_FILE_BYTES = 10 * 2 ** 20;
const MAX_NEW_FILES = 200_000;
const MAX_NEW_BYTES = 2 ** 30;
/** So that a folder past the limits is not walked again for every turn. */
const REST_MS = 600_000;
const TOO_LARGE = "The folder has over 200,000 files or 1 GB that no `.gitignore` leaves out.";
const PACK_FROM_FILES = 500;
/** Git's time for one pack grows with the square of its files. And a batch that is done outlasts a stop or a timeout. */
const BATCH_FILES = 5000;
/** A few changes then rewrite a small file, not the whole index. Only for our own index: a second would expire it. */
const SPLIT_INDEX = ["-c", "core.splitIndex=true", "-c", "splitIndex.sharedIndexExpire=now"];
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const ALWAYS_IGNORED = ["node_modules/", ".venv/", "__pycache__/", ".DS_Store"];
/** Overrides the folder's `.gitattributes`: bytes are stored and restored as they are. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n";

export interface Snapshot {
  tree: string;
  /** What is there and not in the tree, each with its stamp. The name of a folder ends in a slash. */
  leftOut: Record<string, string>;
}

export interface Surroundings {
  /** A real path. */
  home: string;
  /** Ends the git that is running, and starts no other. */
  signal: AbortSignal;
  isSandboxed(folder: string): boolean;
}

function isStorable(path: string, sizeBytes: number): boolean {
  try {
    accessSync(path, constants.R_OK);
    return sizeBytes <= MAX_FILE_BYTES;
  } catch {
    return false;
  }
}

/** One folder's history, in a git directory of our own. Its caller runs one method that writes at a time. */
export class Snapshots {
  readonly folder: string;
  readonly gitFolder: string;
  /** The gateway's home, when the folder contains it. */
  readonly #home: string | undefined;
  readonly #surroundings: Surroundings;
  #isOpen = false;
  /** What the index holds, when that is known. */
  #tree: string | undefined;
  #rest: { untilMs: number; reason: UserError } | undefined;

  /** `folder` is a real path. */
  constructor(folder: string, surroundings: Surroundings) {
    const { home } = surroundings;
    this.#surroundings = surroundings;
    this.folder = folder;
    this.gitFolder = join(home, "checkpoints", digest(folder).slice(0, 24));
    this.#home = isWithin(folder, home) ? `${relative(folder, home)}/` : undefined;
  }

  /** None of the person's git settings apply, so none of their hooks, filters or monitors can run. */
  git(args: string[], options: Partial<GitOptions> = {}): Promise<string> {
    const env = {
      PATH: process.env.PATH,
      GIT_DIR: this.gitFolder,
      GIT_WORK_TREE: options.cwd ?? this.folder,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_LITERAL_PATHSPECS: "1",
      ...options.env,
    };
    const { home, signal, isSandboxed } = this.#surroundings;
    const wrapper = isSandboxed(this.folder) ? confinedTo(this, home) : [];
    return runGit(args, { cwd: this.folder, ...options, env, signal, wrapper });
  }

  async take(): Promise<Snapshot> {
    if (this.#home === "/") throw new UserError("invalid", "The workspace is the gateway's home.");
    if (this.#rest && performance.now() < this.#rest.untilMs) throw this.#rest.reason;
    return this.#take().catch((reason) => {
      const isTooMuch = reason instanceof GitTimeout || (reason instanceof UserError && reason.message === TOO_LARGE);
      if (isTooMuch) this.#rest = { untilMs: performance.now() + REST_MS, reason };
      // A git that was ended may have left its lock.
      this.#isOpen = false;
      throw reason;
    });
  }

  async #take(): Promise<Snapshot> {
    await this.#open();
    const [changed, others, ignoredAtFirst] = await Promise.all([
      // To look inside a nested repository, git would obey that one's config.
      this.git(["diff-files", "--name-status", "--ignore-submodules=dirty", "-z"]),
      this.#others(),
      this.#ignored(),
    ]);
    const untracked = await this.#withNested(others);
    const entries = [...changed.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path = ""]) => ({ status, path }));
    const gone = entries.filter(({ status }) => status === "D").map(({ path }) => path);
    const edited = entries.filter(({ status }) => status !== "D").map(({ path }) => path);
    const { stored, skipped } = await this.#sort([...edited, ...untracked]);
    const tracked = new Set(edited);
    const removed = [...gone, ...skipped.filter((path) => tracked.has(path))];
    await this.#updateIndex(["--force-remove"], removed);
    await this.#updateIndex(["--add", "--remove", "--replace"], stored);

    // Which folders git enters depends on the paths in the index.
    const hasSamePaths = removed.length === 0 && stored.every((path) => tracked.has(path));
    const [tree, ignored] = await Promise.all([
      this.#tree ?? this.git(["write-tree"]),
      hasSamePaths ? ignoredAtFirst : this.#ignored(),
    ]);
    this.#tree = tree.trim();
    const leftOut = [...skipped, ...ignored].map((path) => [path, stampOf(join(this.folder, path))]);
    return { tree: this.#tree, leftOut: Object.fromEntries(leftOut) };
  }

  /** Frees what none of these trees needs, and says how many bytes remain. */
  async keepOnly(trees: string[]): Promise<number> {
    const inStore = { cwd: this.gitFolder };
    await rm(join(this.gitFolder, "refs", "keep"), { recursive: true, force: true });
    const input = [...new Set(trees)].map((tree) => `update refs/keep/${tree} ${tree}\n`).join("");
    await this.git(["update-ref", "--stdin"], { ...inStore, input });
    await this.git(["-c", "gc.packRefs=false", "-c", "pack.threads=1", "gc", "--quiet", "--prune=now"], inStore);
    const counts = await this.git(["count-objects", "-v"], inStore);
    return Number(/^size-pack: (\d+)/m.exec(counts)?.[1] ?? 0) * 1024;
  }

  async erase(): Promise<void> {
    await rm(this.gitFolder, { recursive: true, force: true });
  }

  async #open(): Promise<void> {
    if (this.#isOpen && existsSync(this.gitFolder)) return;
    this.#tree = undefined;
    await mkdir(join(this.gitFolder, "info"), { recursive: true, mode: 0o700 });
    // Left by a crash.
    for (const lock of ["index.lock", "config.lock"]) await rm(join(this.gitFolder, lock), { force: true });
    await runGit(["init", "--bare", "--quiet", "--template=", "--object-format=sha1"], {
      cwd: this.gitFolder,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
    });
    await writeFile(join(this.gitFolder, "info", "attributes"), ATTRIBUTES);
    await writeFile(join(this.gitFolder, "info", "exclude"), ALWAYS_IGNORED.join("\n"));
    this.#isOpen = true;
  }

  /** Secret files are kept even when they are ignored: nothing else could bring one back. */
  async #others(...flags: string[]): Promise<string[]> {
    const rules = SECRET_GLOBS.map((glob) => `!${glob}`);
    if (this.#home) rules.push(`/${this.#home.replace(/[\\*?[ ]/g, "\\$&")}`);
    const excludes = rules.map((rule) => `--exclude=${rule}`);
    return splitNul(await this.git(["ls-files", "-z", "--others", "--exclude-standard", ...excludes, ...flags]));
  }

  async #ignored(): Promise<string[]> {
    const paths = await this.#others("--ignored", "--directory");
    // Git also names a folder that merely holds nothing but ignored files, and then lists those.
    const isHolder = (path: string, index: number) => path.endsWith("/") && paths[index + 1]?.startsWith(path);
    return paths.filter((path, index) => !isHolder(path, index) && path !== this.#home);
  }

  /** Git stops at a nested repository, unless the index already has an entry below it. So each is given one. */
  async #withNested(paths: string[]): Promise<string[]> {
    const markers = paths.filter((path) => path.endsWith("/")).map((folder) => `${folder}.trunkline-marker`);
    if (markers.length === 0) return paths;
    await this.#updateIndex(
      ["--replace"],
      markers.map((path) => `100644 ${EMPTY_BLOB}\t${path}`),
      "--index-info",
    );
    try {
      return await this.#withNested(await this.#others());
    } finally {
      await this.#updateIndex(["--force-remove"], markers);
    }
  }

  async #sort(paths: string[]): Promise<{ stored: string[]; skipped: string[] }> {
    const stored: string[] = [];
    const skipped: string[] = [];
    let newBytes = 0;
    for (const [index, path] of paths.entries()) {
      if (index % 500 === 499) await breathe();
      const absolute = join(this.folder, path);
      const entry = entryAt(absolute);
      if (entry?.isSymbolicLink() || (entry?.isFile() && isStorable(absolute, entry.size))) {
        stored.push(path);
        newBytes += entry.size;
      } else {
        skipped.push(path);
      }
      if (paths.length > MAX_NEW_FILES || newBytes > MAX_NEW_BYTES) throw new UserError("too_large", TOO_LARGE);
    }
    return { stored, skipped };
  }

  async #updateIndex(flags: string[], entries: string[], source = "--stdin"): Promise<void> {
    if (entries.length === 0) return;
    this.#tree = undefined;
    // Many small files take a tenth of the room in one pack.
    const packs = entries.length >= PACK_FROM_FILES && (await this.#sharesPacks());
    const settings = packs ? [...SPLIT_INDEX, "-c", "core.bigFileThreshold=1"] : SPLIT_INDEX;
    const args = [...settings, "update-index", ...flags, "-z", source];
    for (let start = 0; start < entries.length; start += BATCH_FILES) {
      await this.git(args, { input: joinNul(entries.slice(start, start + BATCH_FILES)) });
    }
  }

  /** Before 2.37, `update-index` makes a pack for each file. */
  async #sharesPacks(): Promise<boolean> {
    const [, major, minor] = /(\d+)\.(\d+)/.exec(await this.git(["version"])) ?? [];
    return Number(major) > 2 || Number(minor) >= 37;
  }
}
