// Turns "weekdays at 9" and its kin into cron expressions.
import { UserError } from "../../core/errors.ts";

const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const DAY_NAME = /^(?:(sun|mon|fri)(?:day)?|(tue)(?:s|sday)?|(wed)(?:nesday)?|(thu)(?:rs?|rsday)?|(sat)(?:urday)?)s?$/;
const RECURS =
  /\b(every|everyday|each|daily|nightly|weekly|monthly|\w+days|weekends|of the month)\b|[a-z]{3}(-| - | to | through )[a-z]{3}/;
const CLOCK = String.raw`(?:noon|midnight|\d{1,2}(?:[:.]\d\d)? ?(?:am|pm)?)(?: o'clock)?`;
const TIMES = new RegExp(
  String.raw`(?:\bat |\b(?=noon|midnight|\d{1,2}(?:[:.]\d\d| ?[ap]m\b)))(${CLOCK}(?:(?:, ?| and |, and )(?:at )?${CLOCK})*)(?=$|[ ,])`,
);
const LIST_SEPARATOR = /, and |, ?| and | ?& ?/;

function refuse(what: string): never {
  throw new UserError("invalid", what);
}

interface Clock {
  hour: number;
  minute: number;
  /** Written with neither am nor pm, so it could be either. */
  isBare: boolean;
}

/** A bare hour takes its half of the day from words around it. "Every night at 2" is in the small hours. */
function bareHour(hour: number, sentence: string): number {
  if (hour === 12) return /\b(night|evening)/.test(sentence) ? 0 : 12;
  const isLate = /\b(afternoon|evening)/.test(sentence) || (/\bnight/.test(sentence) && hour >= 6);
  return isLate && hour >= 1 && hour < 12 ? hour + 12 : hour;
}

function parseClock(text: string, sentence: string): Clock {
  const plain = text.replace("noon", "12pm").replace("midnight", "12am");
  const [, hourText = "", minuteText = "0", half] = /(\d+)(?:[:.](\d\d))? ?(am|pm)?/.exec(plain) ?? [];
  const [typedHour, minute] = [Number(hourText), Number(minuteText)];
  if (minute > 59 || typedHour > (half ? 12 : 23)) refuse(`"${text.trim()}" is not a time of day.`);
  if (half) return { hour: (typedHour % 12) + (half === "pm" ? 12 : 0), minute, isBare: false };
  const hour = bareHour(typedHour, sentence);
  return { hour, minute, isBare: hour < 12 && !hourText.startsWith("0") };
}

/** "9 and 5pm" can only mean the morning. In "5 and 7pm" or "9am and 5" the afternoon would be in order too. */
function hasDoubtfulHour(clocks: Clock[]): boolean {
  return clocks.some(({ hour, isBare }, index) => isBare && hour + 12 <= (clocks[index + 1]?.hour ?? 24));
}

function dayNumber(word: string): number {
  const stem = DAY_NAME.exec(word.trim())?.slice(1).find(Boolean);
  return stem ? DAYS.indexOf(stem) : refuse(`"${word.trim()}" was not understood as a day.`);
}

function weekdaysOf(item: string): number[] {
  if (/^(week|work|working |business )days?$/.test(item)) return [1, 2, 3, 4, 5];
  if (/^weekends?$/.test(item)) return [0, 6];
  const [first, last, ...more] = item.split(/ ?- ?| to | through /).map(dayNumber) as [number, ...number[]];
  if (more.length > 0) refuse(`"${item}" was not understood as a range of days.`);
  return Array.from({ length: (((last ?? first) - first + 7) % 7) + 1 }, (_, step) => (first + step) % 7);
}

function monthDayOf(item: string): string {
  if (/^last( day)?$/.test(item)) return "L";
  const day = /^first( day)?$/.test(item) ? 1 : Number(/^(?:day )?(\d{1,2})(?:st|nd|rd|th)?(?: day)?$/.exec(item)?.[1]);
  return day >= 1 && day <= 31 ? String(day) : refuse(`"${item}" was not understood as a day of the month.`);
}

/** The last three fields of a cron expression. */
function dateFields(text: string): string {
  const withoutFiller = (words: RegExp) =>
    text
      .replace(words, " ")
      .replace(/\s+/g, " ")
      .replace(/^[ ,]+|[ ,]+$/g, "");
  if (/\bmonth(ly)?\b/.test(text)) {
    const days = withoutFiller(/\b(every|each|on|the|of|month|monthly)\b/g);
    return days ? `${days.split(LIST_SEPARATOR).map(monthDayOf).join(",")} * *` : refuse("Say which day of the month.");
  }
  const days = withoutFiller(/\b(every|each|on|in the|week|weekly|(morning|afternoon|evening|night)s?)\b/g);
  if (days === "" && /\bweek(ly)?\b/.test(text)) refuse("Say which day of the week.");
  if (["", "day", "daily", "nightly", "everyday"].includes(days)) return "* * *";
  const numbers = new Set(days.split(LIST_SEPARATOR).flatMap(weekdaysOf));
  return `* * ${[...numbers].sort().join(",")}`;
}

/** Undefined if the text does not speak of something that repeats. Throws if it does and is not understood in full. */
export function parseRecurring(text: string): string[] | undefined {
  if (!RECURS.test(text)) return undefined;
  const found = TIMES.exec(text);
  const date = dateFields(found ? text.replace(found[0], " ") : text);
  if (!found?.[1]) refuse('Add a time of day, such as "at 9:00".');
  const clocks = found[1].split(LIST_SEPARATOR).map((time) => parseClock(time, text));
  if (/[ap]m/.test(found[1]) && hasDoubtfulHour(clocks)) refuse("Add am or pm to each time.");
  return clocks.map(({ hour, minute }) => `${minute} ${hour} ${date}`);
}
