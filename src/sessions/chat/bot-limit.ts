import type { Address } from "../../core/address.ts";
import type { Schema, Store } from "../../store/store.ts";
import { placeOf } from "./group-log.ts";

export const botLimitSchema: Schema = {
  name: "bot-limit",
  steps: ["CREATE TABLE bot_streaks (place TEXT PRIMARY KEY, length INTEGER NOT NULL, atMs INTEGER NOT NULL) STRICT"],
};

const MAX_STREAK = 5;
const QUIET_MS = 10 * 60_000;

/** Ends an exchange with an outside bot. Only a person, or a quiet spell, lets it start again: nothing we send does. */
export class BotLimit {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  admits(address: Address, isBot: boolean): boolean {
    // By chat, or a bot that opens a new thread each time would never reach the limit.
    const place = placeOf({ ...address, thread: undefined });
    const nowMs = Date.now();
    return this.#store.relaxed(() => {
      if (!isBot) {
        this.#store.run("DELETE FROM bot_streaks WHERE place = ?", place);
        return true;
      }
      this.#store.run("DELETE FROM bot_streaks WHERE atMs < ?", nowMs - QUIET_MS);
      const sql = `INSERT INTO bot_streaks VALUES (?, 1, ?)
        ON CONFLICT DO UPDATE SET length = length + 1, atMs = excluded.atMs RETURNING length`;
      return (this.#store.get<{ length: number }>(sql, place, nowMs)?.length ?? 0) <= MAX_STREAK;
    });
  }
}
