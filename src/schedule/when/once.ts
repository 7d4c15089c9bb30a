import { casual } from "chrono-node/en";
import { Cron } from "croner";
import { UserError } from "../../core/errors.ts";
import { offsetMinutes } from "./timing.ts";

const pad = (value: number | null) => String(value ?? 0).padStart(2, "0");

/** The moment that a text such as "tomorrow at 9am" names. Throws unless all of the text was used. */
export function parseMoment(text: string, nowMs: number, timezone: string | undefined): number {
  const refuse = (problem: string) => new UserError("invalid", problem);
  const numericDate = /(?<![\d:-])\d{1,2}(\/\d{1,2}|[.-]\d{1,2}[.-])/.exec(text)?.[0];
  if (numericDate) throw refuse(`"${numericDate}" could be day or month first. Write the date as 2030-01-31.`);

  const reference = { instant: new Date(nowMs), timezone: offsetMinutes(nowMs, timezone) };
  const [result] = casual.parse(text, reference, { forwardDate: true });
  const leftOver = (result ? text.replace(result.text, " ") : text).replace(/\b(once|on|at|the)\b|[.,]/gi, " ").trim();
  if (!result || leftOver) throw refuse(`"${leftOver || text}" was not understood.`);
  if (result.end) throw refuse("That is a range. Name one moment.");
  const { start } = result;
  if (!start.isCertain("hour") && !/\b(noon|midday|midnight)\b/i.test(text)) {
    throw refuse('Add a time of day, such as "at 9:00".');
  }
  const hasOwnOffset = start.isCertain("timezoneOffset") && start.get("timezoneOffset") !== reference.timezone;
  if (hasOwnOffset || /\d\s*z$|:\d\d[+-]\d\d|\b(utc|gmt)\b/i.test(text)) return start.date().getTime();
  // Read on the zone's own wall clock, since its offset may change before then.
  const [date, time] = [["year", "month", "day"] as const, ["hour", "minute", "second"] as const].map((parts) =>
    parts.map((part) => pad(start.get(part))),
  );
  return new Cron(`${date?.join("-")}T${time?.join(":")}`, { timezone }).getOnce()?.getTime() ?? Number.NaN;
}
