import { randomInt } from "node:crypto";
import { RateLimiter } from "./rate-limiter.ts";

const MINUTE_MS = 60_000;
const LIFETIME_MS = 5 * MINUTE_MS;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** So that nobody can flood a person's chat. */
const SENDS = [
  { limit: 3, windowMs: LIFETIME_MS },
  { limit: 20, windowMs: DAY_MS },
];
/** Counted by user and not by code, or each new code would buy more guesses. */
const WRONG_GUESSES = [
  { limit: 5, windowMs: 60 * MINUTE_MS },
  { limit: 10, windowMs: DAY_MS },
];

/** Six-digit codes, one at a time for each listed user. A restart ends them. */
export class SignInCodes {
  readonly #open = new Map<string, { code: string; expiresAtMs: number }>();
  readonly #sends = new RateLimiter();
  readonly #guesses = new RateLimiter();

  /** Undefined if the user has had too many codes or guesses. */
  issue(userId: string, nowMs = Date.now()): string | undefined {
    if (this.#isLocked(userId, nowMs) || this.#sends.take(userId, SENDS, nowMs) > 0) return undefined;
    const code = String(randomInt(1_000_000)).padStart(6, "0");
    this.#open.set(userId, { code, expiresAtMs: nowMs + LIFETIME_MS });
    return code;
  }

  /** The right code works once. */
  redeem(userId: string, code: string, nowMs = Date.now()): boolean {
    const open = this.#open.get(userId);
    if (!open || nowMs >= open.expiresAtMs || this.#isLocked(userId, nowMs)) return false;
    if (open.code === code) return this.#open.delete(userId);
    this.#guesses.take(userId, WRONG_GUESSES, nowMs);
    return false;
  }

  #isLocked(userId: string, nowMs: number): boolean {
    return this.#guesses.waitMs(userId, WRONG_GUESSES, nowMs) > 0;
  }
}
