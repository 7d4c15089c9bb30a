// Fetches skills from a folder or a git repository, and copies them into a workspace.
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { messageOf, UserError } from "../core/errors.ts";
import { readTextFile } from "../core/files.ts";
import { namesIn, spellingIn } from "../core/folders.ts";
import { oneLine } from "../core/text.ts";
import { runGit } from "../workspaces/git.ts";
import { SKILL_NAME } from "./skills.ts";

const ORIGIN_FILE = ".origin.json";
const GIT_URL = /^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/;
const MAX_DEPTH = 3;

const originSchema = z.object({ source: z.string(), commit: z.string().optional() });
type Origin = z.output<typeof originSchema>;

export interface Offer {
  name: string;
  folder: string;
  origin: Origin;
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  const output = await runGit(args, { cwd, env: process.env }).catch((error) => {
    throw new UserError("unavailable", oneLine(messageOf(error)));
  });
  return output.trim();
}

function skillFolders(folder: string, depth = 0): string[] {
  if (spellingIn(folder, "SKILL.md")) return [folder];
  if (depth === MAX_DEPTH) return [];
  return namesIn(folder)
    .filter((name) => ![".git", "node_modules"].includes(name) && lstatSync(join(folder, name)).isDirectory())
    .flatMap((name) => skillFolders(join(folder, name), depth + 1));
}

function offersIn(root: string, origin: Origin): Offer[] {
  const offers = skillFolders(root).map((folder) => ({ name: basename(folder), folder, origin }));
  if (offers.length === 0) throw new UserError("not_found", `There is no SKILL.md in ${origin.source}.`);
  const misnamed = offers.find(({ name }) => !SKILL_NAME.test(name));
  if (misnamed) throw new UserError("invalid", `"${misnamed.name}" cannot name a skill: use letters, digits, - and _.`);
  return offers;
}

/** `source` is a path, or a git URL with an optional `#<branch, tag or commit>`. A clone lasts only for `use`. */
export async function withOffers(source: string, use: (offers: Offer[]) => void): Promise<void> {
  if (!GIT_URL.test(source)) {
    const path = resolve(/^skill\.md$/i.test(basename(source)) ? dirname(source) : source);
    if (!existsSync(path)) throw new UserError("not_found", `There is no folder ${path}.`);
    return use(offersIn(path, { source: path }));
  }
  // The source is recorded in the workspace, which all of an agent's users can read.
  if (/^https?:\/\/[^/]*@/.test(source)) {
    throw new UserError(
      "invalid",
      "Leave the credentials out of the URL: git's credential helper or SSH can supply them.",
    );
  }
  const [url = "", ref = "HEAD"] = source.split("#");
  const scratch = mkdtempSync(join(tmpdir(), "trunkline-skill-"));
  try {
    const clone = join(scratch, basename(url, ".git").replace(/^.*:|^\.+/, "") || "skill");
    mkdirSync(clone);
    await git(clone, "init", "--quiet");
    await git(clone, "fetch", "--quiet", "--depth=1", "--", url, ref);
    await git(clone, "checkout", "--quiet", "FETCH_HEAD");
    use(offersIn(clone, { source, commit: await git(clone, "rev-parse", "HEAD") }));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function originOf(folder: string): Origin | undefined {
  try {
    return originSchema.parse(JSON.parse(readTextFile(join(folder, ORIGIN_FILE)) ?? ""));
  } catch {
    return undefined;
  }
}

/** Copies beside the target first, so that a failed copy leaves the installed skill as it was. */
export function install({ folder, origin }: Offer, target: string): void {
  const draft = join(dirname(target), `.${basename(target)}.new`);
  rmSync(draft, { recursive: true, force: true });
  const filter = (path: string) => ![".git", ORIGIN_FILE].includes(basename(path));
  cpSync(realpathSync(folder), draft, { recursive: true, verbatimSymlinks: true, filter });
  writeFileSync(join(draft, ORIGIN_FILE), `${JSON.stringify(origin, null, 2)}\n`);
  rmSync(target, { recursive: true, force: true });
  renameSync(draft, target);
}
