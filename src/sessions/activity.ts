import { EventEmitter } from "node:events";
import type { TurnEvent } from "../core/events.ts";
import type { Turn } from "../core/turn.ts";
import type { Schema, Store } from "../store/store.ts";

export const activitySchema: Schema = {
  name: "activity",
  steps: [
    `CREATE TABLE activity (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      atMs INTEGER NOT NULL,
      sessionId TEXT NOT NULL,
      turnId TEXT NOT NULL,
      scope TEXT NOT NULL,
      event TEXT NOT NULL
    ) STRICT;
    CREATE INDEX activity_by_turn ON activity (turnId)`,
  ],
};

const EVERYTHING = Symbol("everything");
const ALL_BUT_CHUNKS = Symbol("all but chunks");

export type TurnRef = Pick<Turn, "id" | "sessionId" | "scope">;

export interface ActivityEntry {
  /** Absent for what is not stored. */
  id?: number;
  atMs: number;
  sessionId: string;
  turnId: string;
  scope: string;
  event: TurnEvent;
}

type Listener = (entry: ActivityEntry) => void;
type Row = Omit<ActivityEntry, "event"> & { event: string };

const fromRow = (row: Row): ActivityEntry => ({ ...row, event: JSON.parse(row.event) });

/** What happens to turns, stored and broadcast. Listeners hear of an event only once it is committed. */
export class Activity {
  readonly #store: Store;
  readonly #emitter = new EventEmitter().setMaxListeners(0);

  constructor(store: Store) {
    this.#store = store;
  }

  record({ id: turnId, sessionId, scope }: TurnRef, event: TurnEvent): void {
    const entry: ActivityEntry = { atMs: Date.now(), sessionId, turnId, scope, event };
    if (event.type !== "chunk") {
      const sql = "INSERT INTO activity (atMs, sessionId, turnId, scope, event) VALUES (?, ?, ?, ?, ?)";
      const insert = () => this.#store.run(sql, entry.atMs, sessionId, turnId, scope, JSON.stringify(event));
      entry.id = this.#store.relaxed(insert).id;
    }
    this.#store.afterCommit(() => {
      this.#emitter.emit(turnId, entry);
      this.#emitter.emit(EVERYTHING, entry);
      if (event.type !== "chunk") this.#emitter.emit(ALL_BUT_CHUNKS, entry);
    });
  }

  /** Returns the way to stop listening. */
  watchTurn(turnId: string, listener: Listener): () => void {
    this.#emitter.on(turnId, listener);
    return () => this.#emitter.off(turnId, listener);
  }

  watchAll(listener: Listener, { chunks = false } = {}): () => void {
    const topic = chunks ? EVERYTHING : ALL_BUT_CHUNKS;
    this.#emitter.on(topic, listener);
    return () => this.#emitter.off(topic, listener);
  }

  ofTurn(turnId: string): ActivityEntry[] {
    return this.#store.all<Row>("SELECT * FROM activity WHERE turnId = ? ORDER BY id", turnId).map(fromRow);
  }

  after(id: number, limit: number): ActivityEntry[] {
    return this.#store.all<Row>("SELECT * FROM activity WHERE id > ? ORDER BY id LIMIT ?", id, limit).map(fromRow);
  }

  forgetTurn(turnId: string): void {
    this.#store.run("DELETE FROM activity WHERE turnId = ?", turnId);
  }

  prune(beforeMs: number): void {
    const firstKept = "SELECT id FROM activity WHERE atMs >= ? ORDER BY id LIMIT 1";
    this.#store.run(`DELETE FROM activity WHERE id < coalesce((${firstKept}), 1e18)`, beforeMs);
  }
}
