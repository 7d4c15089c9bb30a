import type { Schema, Store } from "../store/store.ts";

export const savedRuleSchema: Schema = {
  name: "saved_rules",
  steps: [
    `CREATE TABLE saved_rules (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      user TEXT NOT NULL,
      agent TEXT NOT NULL,
      rule TEXT NOT NULL,
      UNIQUE (user, agent, rule)
    ) STRICT`,
  ],
};

export interface SavedRule {
  id: number;
  user: string;
  agent: string;
  rule: string;
}

/** What "Always allow" has saved, for one user and agent each. */
export class SavedRules {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  add(user: string, agent: string, rule: string): void {
    this.#store.run("INSERT OR IGNORE INTO saved_rules (user, agent, rule) VALUES (?, ?, ?)", user, agent, rule);
  }

  rulesFor(user: string, agent: string): string[] {
    const sql = "SELECT rule FROM saved_rules WHERE user = ? AND agent = ?";
    return this.#store.all<SavedRule>(sql, user, agent).map(({ rule }) => rule);
  }

  list(): SavedRule[] {
    return this.#store.all("SELECT * FROM saved_rules ORDER BY id");
  }

  revoke(id: number): void {
    this.#store.run("DELETE FROM saved_rules WHERE id = ?", id);
  }
}
