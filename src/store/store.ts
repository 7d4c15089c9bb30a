import { renameSync, writeFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import Database from "better-sqlite3";
import { systemCode, UserError } from "../core/errors.ts";

/** The tables of one part of the program. Steps only ever get appended: each runs once, in order. */
export interface Schema {
  name: string;
  steps: string[];
}

export interface SchemaVersion {
  name: string;
  version: number;
}

export function refuseIfNewer(stored: SchemaVersion[], schemas: Schema[]): void {
  const known = new Map(schemas.map(({ name, steps }) => [name, steps.length]));
  if (stored.some(({ name, version }) => version > (known.get(name) ?? 0))) {
    throw new UserError("conflict", "The database was written by a newer Trunkline. Upgrade to open it.");
  }
}

type Parameter = string | number | bigint | Buffer | null | undefined | object;

const SET_UP = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA foreign_keys = ON;
  PRAGMA cache_size = -4000;
  CREATE TABLE IF NOT EXISTS schema_versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL) STRICT`;

export function isStoreError(error: unknown): boolean {
  return systemCode(error)?.startsWith("SQLITE_") ?? false;
}

/** Whether the same write may hold later, once there is room or the disk is back. */
export function isDiskTrouble(error: unknown): boolean {
  return /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/.test(systemCode(error) ?? "");
}

/** The one SQLite file. A commit is on disk when it returns, unless it was made through `relaxed` or `overlapped`. */
export class Store {
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #onEffectFailure: (error: unknown) => void;
  #afterCommit: (() => void)[] = [];
  /** SQLite holds no lock on this file, so closing a second handle to it releases none. */
  #writeAheadLog: Promise<FileHandle> | undefined;

  constructor(path: string, onEffectFailure: (error: unknown) => void = console.error) {
    this.#onEffectFailure = onEffectFailure;
    this.#db = new Database(path);
    try {
      this.#db.exec(SET_UP);
    } catch (error) {
      this.#db.close();
      if (!/^SQLITE_(NOTADB|CORRUPT)/.test(systemCode(error) ?? "")) throw error;
      const message = `${path} is damaged, or is not a database. Restore a backup, or move it away to start afresh.`;
      throw new UserError("unavailable", message, { cause: error });
    }
  }

  migrate(schemas: Schema[]): void {
    const rows = this.all<SchemaVersion>("SELECT name, version FROM schema_versions");
    refuseIfNewer(rows, schemas);
    const versions = new Map(rows.map(({ name, version }) => [name, version]));
    const isOlder = rows.length > 0 && schemas.some(({ name, steps }) => steps.length > (versions.get(name) ?? 0));
    if (isOlder) this.#keepCopy();
    this.transaction(() => {
      for (const { name, steps } of schemas) {
        const pending = steps.slice(versions.get(name) ?? 0);
        if (pending.length === 0) continue;
        for (const step of pending) this.#db.exec(step);
        this.run("INSERT OR REPLACE INTO schema_versions VALUES (?, ?)", name, steps.length);
      }
    });
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.#prepare(sql).get(...parameters) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepare(sql).all(...parameters) as Row[];
  }

  run(sql: string, ...parameters: Parameter[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#prepare(sql).run(...parameters);
    return { changes, id: Number(lastInsertRowid) };
  }

  /** All or nothing. Inside another transaction it becomes part of that one. */
  transaction<Result>(work: () => Result): Result {
    const nested = this.#db.inTransaction;
    const waitingBefore = this.#afterCommit.length;
    let result: Result;
    this.run(nested ? "SAVEPOINT inner" : "BEGIN IMMEDIATE");
    try {
      result = work();
      this.run(nested ? "RELEASE inner" : "COMMIT");
    } catch (error) {
      // SQLite has already rolled back by itself after some errors, such as a full disk.
      if (this.#db.inTransaction) this.#db.exec(nested ? "ROLLBACK TO inner; RELEASE inner" : "ROLLBACK");
      this.#afterCommit.length = waitingBefore;
      throw error;
    }
    if (!nested) this.#runAll(this.#afterCommit.splice(0));
    return result;
  }

  /**
   * A transaction that does not wait for the disk. It survives a killed process, but a power cut may undo it, until
   * the next ordinary commit. Only for what would be worked out again from what is already stored.
   */
  relaxed<Result>(work: () => Result): Result {
    if (this.#db.inTransaction) return this.transaction(work);
    let effects: (() => void)[] = [];
    let result: Result;
    this.#db.exec("PRAGMA synchronous = NORMAL");
    try {
      result = this.transaction(() => {
        const value = work();
        // Held back until the setting is restored, so that their own commits do wait.
        effects = this.#afterCommit.splice(0);
        return value;
      });
    } finally {
      this.#db.exec("PRAGMA synchronous = FULL");
    }
    this.#runAll(effects);
    return result;
  }

  /**
   * A transaction that waits for the disk in the background, beside what it sets off. Only for input that is not
   * acknowledged, nor acted on, before a later ordinary commit.
   */
  overlapped<Result>(work: () => Result): Result {
    const result = this.relaxed(work);
    this.#writeAheadLog ??= open(`${this.#db.name}-wal`, "r+");
    this.#writeAheadLog.then((file) => file.datasync()).catch(this.#onEffectFailure);
    return result;
  }

  /** Keeps memory and listeners from running ahead of the disk: a rollback drops the effect. */
  afterCommit(effect: () => void): void {
    if (this.#db.inTransaction) this.#afterCommit.push(effect);
    else effect();
  }

  close(): void {
    this.#writeAheadLog?.then((file) => file.close()).catch(this.#onEffectFailure);
    this.#db.close();
  }

  /** The commit stands. If an effect's failure reached the caller, it would pass for the commit's and be repeated. */
  #runAll(effects: (() => void)[]): void {
    for (const effect of effects) {
      try {
        effect();
      } catch (error) {
        this.#onEffectFailure(error);
      }
    }
  }

  /** The way back to the older release, which will refuse the migrated file. */
  #keepCopy(): void {
    const copy = `${this.#db.name}.before-upgrade`;
    const draft = `${copy}.partial`;
    writeFileSync(draft, "", { mode: 0o600 });
    this.run("VACUUM INTO ?", draft);
    renameSync(draft, copy);
  }

  #prepare(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      // SQLite plans a statement anew at each run if its limit is a bare parameter, and not if it is an expression.
      statement = this.#db.prepare(sql.replace(/\bLIMIT (?=[?@])/g, "LIMIT +"));
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}
