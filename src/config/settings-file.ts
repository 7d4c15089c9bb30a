import { readFileSync, statSync } from "node:fs";
import { UserError } from "../core/errors.ts";

const MAX_BYTES = 8_000_000;

export function requireReadableSize(path: string, bytes: number): void {
  if (bytes > MAX_BYTES) throw new UserError("too_large", `${path} may not be larger than 8 MB.`);
}

/** Undefined if there is no such file. Another encoding is refused, since it would garble a secret and the next save. */
export function readSettingsFile(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (stats.isDirectory()) throw new UserError("invalid", `${path} is a folder, and should be a file.`);
  requireReadableSize(path, stats.size);
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UserError("invalid", `${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}
