import {
  existsSync,
  lstatSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { systemCode } from "./errors.ts";

/** A UTF-8 file without its byte order mark, or undefined if there is none. */
export function readTextFile(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Replaces a file so that a crash leaves the old text or the new. A link stays a link; a new file is private. */
export function writeFileAtomically(path: string, text: string): void {
  replaceFile(existsSync(path) ? realpathSync(path) : path, text);
}

/** The same, but it follows no link at the end of the path. */
export function replaceFile(target: string, text: string): void {
  const old = lstatSync(target, { throwIfNoEntry: false });
  const mode = old?.isFile() ? old.mode : 0o600;
  const draft = `${target}.${process.pid}.tmp`;
  // In a workspace, a link could be waiting under the draft's name.
  rmSync(draft, { force: true });
  writeFileSync(draft, text, { mode, flush: true, flag: "wx" });
  renameSync(draft, target);
}

/** Differs whenever the file has been saved, replaced or removed. */
export function fileStamp(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "";
}
