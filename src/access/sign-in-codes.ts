import { randomInt } from "node:crypto";
import type { Schema, Store } from "../store/store.ts";
import type { RateWindow } from "./rate-limiter.ts";

export const signInAttemptSchema: Schema = {
  name: "sign_in_attempts",
  steps: ["CREATE TABLE sign_in_attempts (user TEXT NOT NULL, kind TEXT NOT NULL, atMs INTEGER NOT NULL) STRICT"],
};

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** So that nobody can flood a person's chat. */
const SENDS = [
  { limit: 3, windowMs: 5 * MINUTE_MS },
  { limit: 20, windowMs: DAY_MS },
];
/** Counted by user and not by code, or each new code would buy more guesses. */
const WRONG_GUESSES = [
  { limit: 5, windowMs: 60 * MINUTE_MS },
  { limit: 10, windowMs: DAY_MS },
];

type Attempt = "send" | "guess";
const LIMITS: Record<Attempt, RateWindow[]> = { send: SENDS, guess: WRONG_GUESSES };

/** Six-digit codes, one at a time for each listed user. A restart ends them, but buys no more guesses. */
export class SignInCodes {
  readonly #open = new Map<string, { code: string; expiresAtMs: number }>();
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Undefined if the user has had too many codes or guesses. */
  issue(userId: string, nowMs: number, lifetimeMs: number): string | undefined {
    if (this.#isSpent(userId, "guess", nowMs) || this.#isSpent(userId, "send", nowMs)) return undefined;
    this.#count(userId, "send", nowMs);
    const code = String(randomInt(1_000_000)).padStart(6, "0");
    this.#open.set(userId, { code, expiresAtMs: nowMs + lifetimeMs });
    return code;
  }

  /** The right code works once. */
  redeem(userId: string, code: string, nowMs = Date.now()): boolean {
    const open = this.#open.get(userId);
    if (!open || nowMs >= open.expiresAtMs || this.#isSpent(userId, "guess", nowMs)) return false;
    if (open.code === code) return this.#open.delete(userId);
    this.#count(userId, "guess", nowMs);
    return false;
  }

  #count(userId: string, kind: Attempt, nowMs: number): void {
    this.#store.run("DELETE FROM sign_in_attempts WHERE atMs <= ?", nowMs - DAY_MS);
    this.#store.run("INSERT INTO sign_in_attempts VALUES (?, ?, ?)", userId, kind, nowMs);
  }

  #isSpent(userId: string, kind: Attempt, nowMs: number): boolean {
    const sql = "SELECT atMs FROM sign_in_attempts WHERE user = ? AND kind = ? AND atMs > ?";
    return LIMITS[kind].some(
      ({ limit, windowMs }) => this.#store.all(sql, userId, kind, nowMs - windowMs).length >= limit,
    );
  }
}
