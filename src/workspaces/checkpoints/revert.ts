// Takes one checkpoint's changes out of a folder that may have moved on since.
import { fchmodSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { entryAt } from "../../access/policy/paths.ts";
import { UserError } from "../../core/errors.ts";
import { withPinnedFile, withPinnedFolder } from "../../core/pinned.ts";
import { isSecretPath } from "../../core/secret-files.ts";
import { ifRefused, joinNul } from "../git.ts";
import { listPaths, parentsOf } from "../paths.ts";
import { type Change, changesBetween, type Version } from "./changes.ts";
import type { Checkpoint } from "./records.ts";
import type { Snapshots } from "./snapshots.ts";

interface Plan {
  writes: Map<string, Version>;
  removals: Set<string>;
  clashes: string[];
}

const isSame = (a?: Version, b?: Version) => a?.blob === b?.blob && a?.mode === b?.mode;
const isFile = (version?: Version): version is Version => version?.mode.startsWith("100") === true;

/** The file as it is now, without the change. Undefined if a later edit touches the same lines. */
async function mergeOut(snapshots: Snapshots, scratch: string, { before, after }: Change, now?: Version) {
  if (!isFile(before) || !isFile(after) || !isFile(now)) return undefined;
  // Latin-1 carries any bytes through unchanged.
  const encoding = "latin1";
  for (const [name, { blob }] of Object.entries({ now, after, before })) {
    await writeFile(join(scratch, name), await snapshots.git(["cat-file", "blob", blob], { encoding }), encoding);
  }
  const merging = snapshots.git(["merge-file", "-p", "now", "after", "before"], { cwd: scratch, encoding });
  const merged = await merging.catch(ifRefused);
  if (merged === undefined) return undefined;
  const blob = await snapshots.git(["hash-object", "-w", "--stdin"], { input: Buffer.from(merged, encoding) });
  return { blob: blob.trim(), mode: now.mode === after.mode ? before.mode : now.mode };
}

/** Whether writing here would destroy something that is not itself being taken back. */
function isBlocked(folder: string, path: string, removals: Set<string>): boolean {
  const inTheWay = parentsOf(path).findLast((parent) => entryAt(join(folder, parent))?.isDirectory() === false);
  if (inTheWay) return !removals.has(inTheWay);
  if (!entryAt(join(folder, path))?.isDirectory()) return false;
  return readdirSync(join(folder, path), { recursive: true, withFileTypes: true }).some(
    (entry) => !entry.isDirectory() && !removals.has(relative(folder, join(entry.parentPath, entry.name))),
  );
}

async function plan(snapshots: Snapshots, scratch: string, target: Checkpoint, nowTree: string): Promise<Plan> {
  const { folder } = snapshots;
  const since = await changesBetween(snapshots, target.after ?? target.before, nowTree);
  const later = new Map(since.map(({ path, after }) => [path, after]));
  const { writes, removals, clashes }: Plan = { writes: new Map(), removals: new Set(), clashes: [] };
  for (const change of target.changes) {
    const { path, before, after } = change;
    const now = later.has(path) ? later.get(path) : after;
    const isBehindLink = parentsOf(path).some((parent) => entryAt(join(folder, parent))?.isSymbolicLink());
    const isUncovered = !now && !isBehindLink && entryAt(join(folder, path))?.isDirectory() === false;
    if (isUncovered) {
      clashes.push(path);
    } else if (isSame(now, after)) {
      if (before) writes.set(path, before);
      else removals.add(path);
    } else if (!isSame(now, before)) {
      const merged = await mergeOut(snapshots, scratch, change, now);
      if (merged) writes.set(path, merged);
      else clashes.push(path);
    }
  }
  clashes.push(...[...writes.keys()].filter((path) => isBlocked(folder, path, removals)));
  return { writes, removals, clashes };
}

async function apply(snapshots: Snapshots, scratch: string, { writes, removals }: Plan): Promise<void> {
  const at = (path: string) => join(snapshots.folder, path);
  const inParent = async (path: string, remove: (pinned: string) => void) => {
    await breathe();
    withPinnedFolder(dirname(at(path)), (parent) => remove(join(parent, basename(path))));
  };
  for (const path of removals) await inParent(path, (pinned) => rmSync(pinned, { force: true }));
  const emptied = [...new Set([...removals].flatMap(parentsOf))].sort().reverse();
  // This fails for a folder that still holds something, which is what keeps it.
  for (const parent of emptied) await inParent(parent, rmdirSync).catch(() => {});

  // Git knows only whether a file is executable, and would make a private one readable by all.
  const permissions = [...writes].flatMap(([path, version]) => {
    const entry = entryAt(at(path));
    const kept = entry?.isFile() ? entry.mode & 0o666 : isSecretPath(path) && 0o600;
    if (!kept || !isFile(version)) return [];
    return { path, mode: version.mode === "100755" ? kept | ((kept & 0o444) >> 2) : kept };
  });
  const env = { GIT_INDEX_FILE: join(scratch, "index") };
  const input = joinNul([...writes].map(([path, { mode, blob }]) => `${mode} ${blob}\t${path}`));
  await snapshots.git(["update-index", "-z", "--index-info"], { env, input });
  await snapshots.git(["checkout-index", "--all", "--force"], { env });
  for (const { path, mode } of permissions) withPinnedFile(at(path), (descriptor) => fchmodSync(descriptor, mode));
}

/** With any clash, it changes nothing. */
export async function revert(snapshots: Snapshots, target: Checkpoint, nowTree: string): Promise<void> {
  const scratch = await mkdtemp(join(snapshots.gitFolder, "undo-"));
  try {
    const planned = await plan(snapshots, scratch, target, nowTree);
    if (planned.clashes.length > 0) {
      const names = listPaths(planned.clashes);
      throw new UserError("conflict", `Nothing was undone, because later edits clash with it in ${names}.`);
    }
    await apply(snapshots, scratch, planned);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
