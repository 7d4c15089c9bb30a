import { Cron } from "croner";
import { ACTIVE_HOURS } from "../../config/schema/schedule.ts";
import { localTime } from "../../core/calendar.ts";

/** A schedule once it has been understood. Cron times are on the wall clock; intervals are elapsed time. */
export type Timing =
  | { kind: "once"; atMs: number }
  | { kind: "every"; everyMs: number; sinceMs: number }
  | { kind: "cron"; expressions: string[] };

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
