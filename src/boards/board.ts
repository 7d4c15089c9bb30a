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

/** For each scope. A board is listed whole, so it has to fit in memory. */
const MAX_CARDS = 10_000;
const MAX_BYTES = 10_000_000;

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
    const json = merge(this.#blank, fields);
    this.#requireRoom(scope, id, json);
    const sql = "INSERT OR IGNORE INTO cards VALUES (?, ?, ?, ?, NULL, ?, ?)";
    this.#store.run(sql, id, this.#name, scope, json, createdAtMs, createdAtMs);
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

  update(card: Card<Fields>, changes: Partial<Fields>): Card<Fields> {
    const json = merge(card.fields, changes);
    if (json.length > JSON.stringify(card.fields).length) this.#requireRoom(card.scope, card.id, json);
    return this.recordWork(card, changes);
  }

  /** What a turn has done to its card, which a full board must not refuse. */
  recordWork(card: Card<Fields>, changes: Partial<Fields>, turnId = card.turnId): Card<Fields> {
    const sql = "UPDATE cards SET fields = ?, turnId = ?, updatedAtMs = ? WHERE id = ?";
    this.#store.run(sql, merge(card.fields, changes), turnId, Date.now(), card.id);
    return this.require(card.id, undefined);
  }

  remove({ id }: Card<Fields>): void {
    this.#store.run("DELETE FROM cards WHERE id = ?", id);
  }

  #requireRoom(scope: string, id: string, json: string): void {
    const sql = `SELECT 1 FROM cards WHERE board = ? AND scope = ? AND id != ?
      GROUP BY scope HAVING count(*) >= ? OR total(octet_length(fields)) > ?`;
    if (!this.#store.get(sql, this.#name, scope, id, MAX_CARDS, MAX_BYTES - Buffer.byteLength(json))) return;
    throw new UserError("too_large", "A board holds at most 10,000 cards and 10 MB. Delete some first.");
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
