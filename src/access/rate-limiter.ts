const MAX_KEYS = 10_000;

export interface RateWindow {
  limit: number;
  windowMs: number;
}

/** Sliding windows by key. Past `MAX_KEYS`, the key that was used longest ago is forgotten. */
export class RateLimiter {
  readonly #timesByKey = new Map<string, number[]>();

  /** How long until the key has room in every window: zero if it has now. */
  waitMs(key: string, windows: RateWindow[], nowMs = performance.now()): number {
    const times = this.#timesByKey.get(key) ?? [];
    const waits = windows.map(({ limit, windowMs }) => (times.at(-limit) ?? -Infinity) + windowMs - nowMs);
    return Math.max(0, ...waits);
  }

  /** Counts one use if there is room, and returns zero; otherwise returns the wait. */
  take(key: string, windows: RateWindow[], nowMs = performance.now()): number {
    const waitMs = this.waitMs(key, windows, nowMs);
    if (waitMs > 0) return waitMs;
    const times = this.#timesByKey.get(key) ?? [];
    times.push(nowMs);
    if (times.length > Math.max(...windows.map(({ limit }) => limit))) times.shift();
    this.#timesByKey.delete(key);
    this.#timesByKey.set(key, times);
    if (this.#timesByKey.size > MAX_KEYS) {
      const [oldest = ""] = this.#timesByKey.keys();
      this.#timesByKey.delete(oldest);
    }
    return 0;
  }
}
