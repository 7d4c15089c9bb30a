import { execFile } from "node:child_process";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

/** Removes the folders in `parent` that are unchanged since then. One that resists is tried again the next time. */
export async function pruneFolders(parent: string, beforeMs: number): Promise<void> {
  for (const name of await readdir(parent).catch(() => [])) await prune(join(parent, name), beforeMs).catch(() => {});
}

async function prune(folder: string, beforeMs: number): Promise<void> {
  if ((await lstat(folder)).mtimeMs >= beforeMs) return;
  // Go, for one, makes its cache read-only. Below the folder itself, chmod follows no link.
  await promisify(execFile)("chmod", ["-R", "u+rwX", folder]).catch(() => {});
  await rm(folder, { recursive: true, force: true });
}
