import type { Schema, Store } from "../store/store.ts";

export const jobRunSchema: Schema = {
  name: "job_runs",
  steps: [
    `CREATE TABLE job_runs (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      jobId TEXT NOT NULL,
      dueAtMs INTEGER NOT NULL,
      manual INTEGER NOT NULL,
      state TEXT NOT NULL,
      detail TEXT,
      turnId TEXT UNIQUE,
      sessionId TEXT,
      finishedAtMs INTEGER,
      UNIQUE (jobId, dueAtMs, manual)
    ) STRICT;
    CREATE INDEX job_runs_open ON job_runs (jobId) WHERE finishedAtMs IS NULL`,
  ],
};

export const RUN_STATES = ["checking", "running", "done", "quiet", "skipped", "failed", "cancelled"] as const;

/** One occurrence of a job. `quiet`: a heartbeat had nothing to report. */
export interface Run {
  id: number;
  jobId: string;
  dueAtMs: number;
  manual: 0 | 1;
  state: (typeof RUN_STATES)[number];
  /** Why it was skipped, or how it failed. */
  detail: string | null;
  turnId: string | null;
  sessionId: string | null;
  finishedAtMs: number | null;
}

export class RunRecords {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Undefined if this occurrence has a row already, as after the clock was set back. */
  open(jobId: string, dueAtMs: number, { manual }: { manual: boolean }): Run | undefined {
    const sql =
      "INSERT OR IGNORE INTO job_runs (jobId, dueAtMs, manual, state) VALUES (?, ?, ?, 'checking') RETURNING *";
    return this.#store.get(sql, jobId, dueAtMs, Number(manual));
  }

  attach(id: number, turn: { id: string; sessionId: string }): void {
    const sql = "UPDATE job_runs SET state = 'running', turnId = ?, sessionId = ? WHERE id = ?";
    this.#store.run(sql, turn.id, turn.sessionId, id);
  }

  close(id: number, state: Run["state"], detail?: string | null): void {
    this.#store.run(
      "UPDATE job_runs SET state = ?, detail = ?, finishedAtMs = ? WHERE id = ?",
      state,
      detail,
      Date.now(),
      id,
    );
  }

  get(id: number): Run | undefined {
    return this.#store.get("SELECT * FROM job_runs WHERE id = ?", id);
  }

  ofTurn(turnId: string): Run | undefined {
    return this.#store.get("SELECT * FROM job_runs WHERE turnId = ?", turnId);
  }

  unfinished(jobId: string): Run | undefined {
    return this.#store.get("SELECT * FROM job_runs WHERE jobId = ? AND finishedAtMs IS NULL", jobId);
  }

  checking(): Run[] {
    return this.#store.all("SELECT * FROM job_runs WHERE finishedAtMs IS NULL AND state = 'checking'");
  }

  /** Newest first. */
  list(jobId: string, limit: number): Run[] {
    return this.#store.all("SELECT * FROM job_runs WHERE jobId = ? ORDER BY id DESC LIMIT ?", jobId, limit);
  }

  /** Removes and returns the job's finished runs beyond the newest few. */
  takeExcess(jobId: string, keep: number, spareId = 0): Run[] {
    const excess = "SELECT id FROM job_runs WHERE jobId = ? ORDER BY id DESC LIMIT -1 OFFSET ?";
    return this.#store.all(
      `DELETE FROM job_runs WHERE finishedAtMs IS NOT NULL AND id != ? AND id IN (${excess}) RETURNING *`,
      spareId,
      jobId,
      keep,
    );
  }

  takeOlderThan(beforeMs: number): Run[] {
    return this.#store.all("DELETE FROM job_runs WHERE finishedAtMs < ? RETURNING *", beforeMs);
  }
}
