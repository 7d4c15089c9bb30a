import { nextAfter, occurrences, type Timing } from "./timing.ts";

/** After a long sleep only this many skipped occurrences get a row of their own. */
const MAX_RECORDED_SKIPS = 20;

export interface DuePlan {
  /** The newest occurrence, unless it is too late for that too. */
  runAtMs?: number;
  skipped: number[];
  nextAtMs?: number;
}

/** What to do about everything from `dueAtMs` to now: at most one run, and only within the grace. */
export function planDue(
  timing: Timing,
  { dueAtMs, nowMs, graceMs, timezone }: { dueAtMs: number; nowMs: number; graceMs: number; timezone?: string },
): DuePlan {
  const earliestMs = nowMs - graceMs;
  let runAtMs = dueAtMs >= earliestMs ? dueAtMs : undefined;
  // The last minute is tried first, so that a job that runs every second is not walked through the whole grace.
  const recentMs = Math.max(dueAtMs, earliestMs - 1, nowMs - 60_000);
  const hasRecent = (nextAfter(timing, recentMs, timezone) ?? Infinity) <= nowMs;
  for (const atMs of occurrences(timing, hasRecent ? recentMs : Math.max(dueAtMs, earliestMs - 1), timezone)) {
    if (atMs > nowMs) break;
    runAtMs = atMs;
  }

  const skipped: number[] = [];
  let atMs: number | undefined = dueAtMs;
  while (atMs !== undefined && atMs <= nowMs && atMs !== runAtMs && skipped.length < MAX_RECORDED_SKIPS) {
    skipped.push(atMs);
    atMs = nextAfter(timing, atMs, timezone);
  }
  return { runAtMs, skipped, nextAtMs: nextAfter(timing, nowMs, timezone) };
}
