import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative } from "node:path";
import { systemCode, UserError } from "../../core/errors.ts";

const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;
const MAX_PATH_PARTS = 100;
const NOTHING_THERE = ["ENOTDIR", "ENAMETOOLONG"];

/** The form in which names are compared: macOS takes `.ENV` and `.ſsh` for `.env` and `.ssh`. */
export function fold(name: string): string {
  return name.normalize("NFKC").toUpperCase().toLowerCase();
}

export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split("/")[0] !== "..";
}

export function expandTilde(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

/** What is at a path, without following a final link. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (NOTHING_THERE.includes(systemCode(error) ?? "")) return undefined;
    throw new UserError("invalid", "A path in it cannot be examined.", { cause: error });
  }
}

/** Where the kernel would end up. Unlike `realpath`, this also follows a link to a file that does not exist yet. */
export function realPath(path: string, from = "/"): string {
  if (path.length > MAX_PATH_LENGTH) {
    throw new UserError("too_large", `A path is longer than ${MAX_PATH_LENGTH} characters.`);
  }
  const remaining = (isAbsolute(path) ? path : `${from}/${path}`).split("/");
  if (remaining.length > MAX_PATH_PARTS) {
    throw new UserError("too_large", `A path has more than ${MAX_PATH_PARTS} parts.`);
  }
  let current = "/";
  let links = 0;
  for (let name = remaining.shift(); name !== undefined; name = remaining.shift()) {
    current = join(current, name);
    if (!entryAt(current)?.isSymbolicLink()) continue;
    // A link such as /proc/self/cwd leads somewhere else for the agent than for the gateway.
    if (++links > MAX_LINKS || isWithin("/proc", current)) {
      throw new UserError("invalid", "A path in it has links that cannot be followed.");
    }
    const target = readlinkSync(current);
    remaining.unshift(...target.split("/"));
    current = isAbsolute(target) ? "/" : dirname(current);
  }
  return current;
}
