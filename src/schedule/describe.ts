import { localTime } from "../core/calendar.ts";
import type { Job } from "./job-records.ts";

/** One line of plain text: what was understood, and when it runs next. */
export function describeJob({ id, spec, description, state, nextRunAtMs }: Job, timezone: string | undefined): string {
  const status = nextRunAtMs === undefined ? `It is ${state}.` : `Next run: ${localTime(nextRunAtMs, timezone)}.`;
  return `${spec.name} (${id}): ${description}. ${status}`;
}
