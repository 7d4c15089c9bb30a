import { Cron } from "croner";
import { localTime } from "../../core/calendar.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { describeInterval, parseDuration } from "./duration.ts";
import { parseRecurring } from "./recurring.ts";
import { nextAfter, type Timing } from "./timing.ts";

const CRON_EXPRESSION = /^(@[a-z]+|[\d*][\d*/,-]* [\d*][\d*/,-]*( [\w*/,?#-]+){3,4})$/;
const INTERVAL_WORDS = new Map([
  ["hourly", "every hour"],
  ["daily", "every day"],
  ["weekly", "every week"],
]);
const MAX_AHEAD_MS = 100 * 365 * 86_400_000;
const EXAMPLES = 'Try "in 30 minutes", "tomorrow at 9am", "every 2 hours", "Mondays at 8:30" or a cron expression.';

export interface Understood {
  timing: Timing;
  /** What it was taken to mean, in words. */
  description: string;
}

function checkedDuration(text: string | undefined): number | undefined {
  const durationMs = text === undefined ? undefined : parseDuration(text);
  if (durationMs === undefined || (durationMs >= 1000 && durationMs <= MAX_AHEAD_MS)) return durationMs;
  throw new UserError("invalid", `"${text}" is shorter than a second, or longer than a century.`);
}

async function readTiming(typed: string, nowMs: number, timezone: string | undefined): Promise<Timing> {
  const lower = typed
    .toLowerCase()
    .replace(/\b([ap])\.m\b\.?|(?<=\d)([ap])\.m\b\.?/g, "$1$2m")
    .replace(/\.$/, "");
  const text = INTERVAL_WORDS.get(lower) ?? lower;
  if (CRON_EXPRESSION.test(text)) {
    const expression = text.startsWith("@") ? text : text.toUpperCase();
    try {
      new Cron(expression);
    } catch (error) {
      throw new UserError("invalid", `That cron expression is wrong (${messageOf(error).replace(/^\w+: /, "")}).`);
    }
    return { kind: "cron", expressions: [expression] };
  }
  const everyMs = checkedDuration(/^(?:every|each) (.+)$/.exec(text)?.[1]);
  if (everyMs) return { kind: "every", everyMs, sinceMs: nowMs };
  const delayMs = checkedDuration(/^(?:in|after) (\S+ .+|\d.+)$/.exec(text)?.[1] ?? /^(.+) from now$/.exec(text)?.[1]);
  if (delayMs) return { kind: "once", atMs: nowMs + delayMs };
  const expressions = parseRecurring(text);
  if (expressions) return { kind: "cron", expressions };
  const { parseMoment } = await import("./once.ts");
  return { kind: "once", atMs: parseMoment(typed, nowMs, timezone) };
}

async function describe(timing: Timing, timezone: string | undefined): Promise<string> {
  if (timing.kind === "every") return describeInterval(timing.everyMs);
  const zone = timezone ? ` (${timezone})` : "";
  if (timing.kind === "once") return `Once, at ${localTime(timing.atMs, timezone)}${zone}`;
  const { default: cronstrue } = await import("cronstrue");
  const options = { use24HourTimeFormat: true, verbose: true, throwExceptionOnParseError: false };
  const phrases = timing.expressions.map((expression) => cronstrue.toString(expression, options));
  return phrases.join("; ") + zone;
}

/** Understands all of the text or refuses it, saying what it could not read: a half-understood schedule runs at the wrong time. */
export async function parseSchedule(text: string, nowMs: number, timezone: string | undefined): Promise<Understood> {
  const typed = oneLine(text).replace(/^[`"'“‘]+|[`"'”’]+$/g, "");
  let timing: Timing;
  try {
    timing = await readTiming(typed, nowMs, timezone);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError("invalid", `Cannot schedule "${typed}". ${error.message} ${EXAMPLES}`);
  }
  if (nextAfter(timing, nowMs, timezone) === undefined) {
    throw new UserError(
      "invalid",
      `Cannot schedule "${typed}": ${timing.kind === "once" ? "it is in the past" : "it never occurs"}.`,
    );
  }
  return { timing, description: await describe(timing, timezone) };
}
