import { UserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import type { Schema, Store } from "../store/store.ts";
import { NEW_READING, NEW_TASK, type Reading, type Task } from "./cards.ts";

export const boardSchema: Schema = {
  name: "boards",
  steps: [
    `CREATE TABLE cards (
      id TEXT PRIMARY KEY,
      board TEXT NOT NULL,
      scope TEXT NOT NULL,
      fields TEXT NOT NULL,
      turnId TEXT,
      createdAtMs INTEGER NOT NULL,
      updatedAtMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX cards_by_scope ON cards (board, scope);
    CREATE INDEX cards_by_turn ON cards (turnId) WHERE turnId IS NOT NULL`,
  ],
};

const MAX_CARDS_PER_SCOPE = 10_000;

export interface Card<Fields> {
  id: string;
  scope: string;
  fields: Fields;
  /** The latest turn that it was handed to. */
  turnId: string | null;
  createdAtMs: number;
  updatedAtMs: number;
}

export class Board<Fields extends { title: string; status: string }> {
  readonly #store: Store;
  readonly #name: string;
  readonly #blank: Fields;

  constructor(store: Store, name: string, blank: Fields) {
    this.#store = store;
    this.#name = name;
    this.#blank = blank;
  }

  /** With an `id` that is taken, it returns that card unchanged, so an import can be run twice. */
  add(scope: string, fields: Partial<Fields>, { id = newId(this.#name), createdAtMs = Date.now() } = {}): Card<Fields> {
    const sql = "SELECT count(*) AS count FROM cards WHERE board = ? AND scope = ?";
    if ((this.#store.get<{ count: number }>(sql, this.#name, scope)?.count ?? 0) >= MAX_CARDS_PER_SCOPE) {
      throw new UserError("too_large", `A board holds at most ${MAX_CARDS_PER_SCOPE} cards. Delete some first.`);
    }
    this.#store.run(
      `INSERT OR IGNORE INTO cards VALUES (@id, @board, @scope, @fields, NULL, @createdAtMs, @createdAtMs)`,
      { id, board: this.#name, scope, fields: merge(this.#blank, fields), createdAtMs },
    );
    return this.require(id, [scope]);
  }

  /** Newest first. Without `scopes`, everyone's. */
  list(scopes: string[] | undefined): Card<Fields>[] {
    if (!scopes) return this.#select("1");
    return this.#select("scope IN (SELECT value FROM json_each(?))", JSON.stringify(scopes));
  }

  /** Someone else's card looks like none at all. */
  require(id: string, scopes: string[] | undefined): Card<Fields> {
    const [card] = this.#select("id = ?", id);
    if (card && (scopes?.includes(card.scope) ?? true)) return card;
    throw new UserError("not_found", `There is no card "${id}".`);
  }

  handedTo(turnId: string): Card<Fields> | undefined {
    return this.#select("turnId = ?", turnId)[0];
  }

  update(card: Card<Fields>, changes: Partial<Fields>, turnId = card.turnId): Card<Fields> {
    const sql = "UPDATE cards SET fields = ?, turnId = ?, updatedAtMs = ? WHERE id = ?";
    this.#store.run(sql, merge(card.fields, changes), turnId, Date.now(), card.id);
    return this.require(card.id, undefined);
  }

  remove({ id }: Card<Fields>): void {
    this.#store.run("DELETE FROM cards WHERE id = ?", id);
  }

  #select(condition: string, ...values: string[]): Card<Fields>[] {
    const sql = `SELECT * FROM cards WHERE board = ? AND ${condition} ORDER BY createdAtMs DESC, rowid DESC`;
    const rows = this.#store.all<Card<string>>(sql, this.#name, ...values);
    return rows.map((row) => ({ ...row, fields: JSON.parse(row.fields) }));
  }
}

function merge(fields: object, changes: object): string {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return JSON.stringify({ ...fields, ...Object.fromEntries(given) });
}

export function createBoards(store: Store) {
  return { tasks: new Board<Task>(store, "task", NEW_TASK), reading: new Board<Reading>(store, "item", NEW_READING) };
}

export function moveCards(store: Store, fromScope: string, toScope: string): void {
  store.run("UPDATE cards SET scope = ? WHERE scope = ?", toScope, fromScope);
}

export type Boards = ReturnType<typeof createBoards>;
