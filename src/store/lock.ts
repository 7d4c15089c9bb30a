import Database from "better-sqlite3";
import { systemCode } from "../core/errors.ts";

/**
 * Takes an exclusive lock and returns its release, or undefined when another process holds it.
 * SQLite locks through the operating system, which lets go however the holder dies.
 */
export function tryLock(path: string): (() => void) | undefined {
  const db = new Database(path, { timeout: 0 });
  try {
    db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => db.close();
  } catch (error) {
    db.close();
    if (systemCode(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
