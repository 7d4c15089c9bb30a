import type { Schema, Store } from "../store/store.ts";

export const toldSchema: Schema = {
  name: "told",
  steps: [
    `CREATE TABLE told (
      sessionId TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
      key TEXT NOT NULL,
      versions TEXT NOT NULL,
      PRIMARY KEY (sessionId, key)
    ) STRICT, WITHOUT ROWID`,
  ],
};

/** The version of each section and article that a runtime's own session holds, by name. */
export type Versions = Record<string, string>;

/** Stored, because a CLI that is resumed after a restart still has the prompt that it began with. */
export class Told {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  get(sessionId: string, key: string): Versions {
    const sql = "SELECT versions FROM told WHERE sessionId = ? AND key = ?";
    return JSON.parse(this.#store.get<{ versions: string }>(sql, sessionId, key)?.versions ?? "{}");
  }

  save(sessionId: string, key: string, versions: Versions): void {
    this.#store.run("INSERT OR REPLACE INTO told VALUES (?, ?, ?)", sessionId, key, JSON.stringify(versions));
  }
}
