import { Cron } from "croner";
import type { Config } from "../../config/config.ts";
import { ACTIVE_HOURS } from "../../config/schema/schedule.ts";
import { localTime } from "../../core/calendar.ts";

/** After a long sleep only this many skipped occurrences get a row of their own. */
const MAX_RECORDED_SKIPS = 20;

/** A schedule once it has been understood. Cron times are on the wall clock; intervals are elapsed time. */
export type Timing =
  | { kind: "once"; atMs: number }
  | { kind: "every"; everyMs: number; sinceMs: number }
  | { kind: "cron"; expressions: string[] };

/** The job's own zone, else its agent's, else the gateway's. Undefined for the machine's. */
export function zoneOf(config: Config, job: { timezone?: string; agent?: string }): string | undefined {
  return job.timezone ?? config.agents.get(job.agent ?? config.defaultAgent)?.timezone ?? config.node.timezone;
}

/** The first occurrence after this moment, if there is one. */
export function nextAfter(timing: Timing, afterMs: number, timezone: string | undefined): number | undefined {
  switch (timing.kind) {
    case "once":
      return timing.atMs > afterMs ? timing.atMs : undefined;
    case "every": {
      const elapsedCount = Math.max(Math.floor((afterMs - timing.sinceMs) / timing.everyMs), 0);
      return timing.sinceMs + (elapsedCount + 1) * timing.everyMs;
    }
    case "cron": {
      const times = timing.expressions.flatMap((expression) => {
        return new Cron(expression, { timezone }).nextRun(new Date(afterMs))?.getTime() ?? [];
      });
      return times.length > 0 ? Math.min(...times) : undefined;
    }
  }
}

/** Occurrences in order, beginning after this moment. */
export function* occurrences(timing: Timing, afterMs: number, timezone: string | undefined): Generator<number> {
  for (let atMs = nextAfter(timing, afterMs, timezone); atMs !== undefined; atMs = nextAfter(timing, atMs, timezone)) {
    yield atMs;
  }
}

/** The hours may span midnight, as in `22:00-06:00`. */
export function isWithinHours(hours: string | undefined, atMs: number, timezone: string | undefined): boolean {
  const [, fromHour, fromMinute, toHour, toMinute] = ACTIVE_HOURS.exec(hours ?? "") ?? [];
  if (!fromHour || !toHour) return true;
  const from = `${fromHour.padStart(2, "0")}:${fromMinute}`;
  const to = `${toHour.padStart(2, "0")}:${toMinute}`;
  const time = localTime(atMs, timezone).slice(-5);
  return from < to ? time >= from && time < to : time >= from || time < to;
}

export function offsetMinutes(atMs: number, timezone: string | undefined): number {
  const wallClockMs = Date.parse(`${localTime(atMs, timezone).replace(" ", "T")}Z`);
  return Math.ceil((wallClockMs - atMs) / 60_000);
}

/** What to do about everything from `dueAtMs` to now: the newest occurrence runs, if it is within the grace. */
export function planDue(
  timing: Timing,
  { dueAtMs, nowMs, graceMs, timezone }: { dueAtMs: number; nowMs: number; graceMs: number; timezone?: string },
): { runAtMs?: number; skipped: number[]; nextAtMs?: number } {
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
