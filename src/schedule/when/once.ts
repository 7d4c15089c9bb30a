import { casual, type ParsedResult } from "chrono-node/en";
import { UserError } from "../../core/errors.ts";
import { nextAfter, offsetMinutes } from "./timing.ts";

const DAY_MS = 86_400_000;
const NUMERIC_DATE = /(?<![\d:-])\d{1,2}(\/\d{1,2}|[.-]\d{1,2}[.-])/;
const FILLER = /\b(once|on|at|the)\b|[.,]/gi;
const UTC_OFFSET = /\d\s*z$|:\d\d[+-]\d\d|\b(utc|gmt)\b/i;

function refuse(problem: string): never {
  throw new UserError("invalid", problem);
}

/** Chrono picks a date out of any sentence, and fills in what is missing. A schedule may leave nothing to that. */
function readWhole(text: string, nowMs: number, offset: number): ParsedResult["start"] {
  const numericDate = NUMERIC_DATE.exec(text)?.[0];
  if (numericDate) refuse(`"${numericDate}" could be day or month first. Write the date as 2030-01-31.`);
  if (/\b(last|past)\b/i.test(text)) refuse("Name a day that is still to come.");

  const [result] = casual.parse(text, { instant: new Date(nowMs), timezone: offset }, { forwardDate: true });
  const leftOver = (result ? text.replace(result.text, " ") : text).replace(FILLER, " ").trim();
  if (!result || leftOver) refuse(`"${leftOver || text}" was not understood.`);
  if (result.end) refuse("That is a range. Name one moment.");
  if (!result.start.isCertain("hour") && !/\b(noon|midday|midnight)\b/i.test(text)) {
    refuse('Add a time of day, such as "at 9:00".');
  }
  return result.start;
}

/** The moment that a text such as "tomorrow at 9am" names. Throws unless all of the text was used. */
export function parseMoment(text: string, nowMs: number, timezone: string | undefined): number {
  const offset = offsetMinutes(nowMs, timezone);
  const start = readWhole(text, nowMs, offset);
  const [year, month, day] = [start.get("year") ?? 0, start.get("month") ?? 1, start.get("day") ?? 1];
  if (start.isCertain("weekday") && start.get("weekday") !== new Date(Date.UTC(year, month - 1, day)).getUTCDay()) {
    refuse("That date does not fall on that weekday.");
  }

  const roughlyMs = start.date().getTime();
  const isElapsedTime = start.tags().has("result/relativeDateAndTime");
  const hasOwnOffset = start.isCertain("timezoneOffset") && start.get("timezoneOffset") !== offset;
  if (isElapsedTime || hasOwnOffset || UTC_OFFSET.test(text)) return roughlyMs;
  // The zone's offset may change before then, so the time is looked up on its wall clock, by the rules of any other job.
  const expression = [start.get("second"), start.get("minute"), start.get("hour"), day, month, "*"].join(" ");
  return nextAfter({ kind: "cron", expressions: [expression] }, roughlyMs - DAY_MS, timezone) ?? roughlyMs;
}
