import type { FailureKind, RuntimeFailure } from "../../core/runtime.ts";
import type { Turn } from "../../core/turn.ts";
import type { Schema, Store } from "../../store/store.ts";

export const restSchema: Schema = {
  name: "rests",
  steps: [
    "CREATE TABLE rests (target TEXT PRIMARY KEY, kind TEXT NOT NULL, untilMs INTEGER NOT NULL) STRICT, WITHOUT ROWID",
  ],
};

/** The failures that another runtime may get round, and how long to rest when no reset time is given. */
const REST_MS: Partial<Record<FailureKind, number>> = { quota: 300_000, auth: 60_000, "not-installed": 60_000 };
/** The longest limits are monthly, so anything later is a misread time. */
const MAX_REST_MS = 32 * 86_400_000;

export type Target = Pick<Turn, "agent" | "runtime" | "model">;

export interface Rest {
  kind: FailureKind;
  untilMs: number;
}

/** Agents can have accounts of their own, and models limits of their own. */
const keyOf = ({ agent, runtime, model }: Target) => JSON.stringify([agent, runtime, model]);

/** Which runtimes could not answer, and until when they are passed over. */
export class Rests {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  of(target: Target): Rest | undefined {
    return this.#store.get(
      "SELECT kind, untilMs FROM rests WHERE target = ? AND untilMs > ?",
      keyOf(target),
      Date.now(),
    );
  }

  /** False for a failure that another runtime would not get round. */
  begin(target: Target, { kind, resetsAtMs = 0 }: RuntimeFailure): boolean {
    const usualMs = REST_MS[kind];
    if (usualMs === undefined) return false;
    const nowMs = Date.now();
    const untilMs = resetsAtMs > nowMs ? Math.min(Math.ceil(resetsAtMs), nowMs + MAX_REST_MS) : nowMs + usualMs;
    this.#store.run("INSERT OR REPLACE INTO rests VALUES (?, ?, ?)", keyOf(target), kind, untilMs);
    return true;
  }

  end(target: Target): void {
    this.#store.run("DELETE FROM rests WHERE target = ?", keyOf(target));
  }
}
