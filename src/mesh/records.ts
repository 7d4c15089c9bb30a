import type { Schema, Store } from "../store/store.ts";
import type { Terms } from "./terms.ts";

export const meshTaskSchema: Schema = {
  name: "mesh_tasks",
  steps: ["CREATE TABLE mesh_tasks (id TEXT PRIMARY KEY, task TEXT NOT NULL) STRICT"],
};

/** Work for a peer, from before it is sent until it has ended there. */
export interface OutgoingTask {
  /** Also its message's id, so a send that is repeated runs once. */
  id: string;
  peer: string;
  text: string;
  terms: Terms;
  fileIds: string[];
  /** The turn that waits for it. */
  turnId: string;
  remoteId?: string;
  /** Set while the peer cannot be reached: when the wait ends. */
  deadlineMs?: number;
  /** Nobody wants it any more, and the peer has yet to be told. */
  abandoned?: boolean;
}

export class OutgoingRecords {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  save(task: OutgoingTask): void {
    const sql = "INSERT INTO mesh_tasks VALUES (?, ?) ON CONFLICT DO UPDATE SET task = excluded.task";
    this.#store.run(sql, task.id, JSON.stringify(task));
  }

  all(): OutgoingTask[] {
    const rows = this.#store.all<{ task: string }>("SELECT task FROM mesh_tasks ORDER BY rowid");
    return rows.map(({ task }) => JSON.parse(task));
  }

  remove(id: string): void {
    this.#store.run("DELETE FROM mesh_tasks WHERE id = ?", id);
  }
}
