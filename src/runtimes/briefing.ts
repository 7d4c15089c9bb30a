import type { HistoryEntry, RunRequest } from "../core/runtime.ts";
import { asData, clip, clipStart, estimateTokens, plural } from "../core/text.ts";

const BUDGET_TOKENS = 16_000;
/** The part of the budget that goes to recent messages, which are kept whole. */
const WHOLE_SHARE = 0.7;
const SHORTENED_CHARS = 300;
const MAX_FILE_LIST_CHARS = 2000;
const INTRODUCTION =
  "This conversation has earlier messages that you have not seen. They are background: what they asked for has been dealt with, so act only on the new message that follows them.";

const SPEAKERS = { user: "User", assistant: "Assistant" };

/** Keeps both ends, since a message tends to open with its subject and close with its conclusion. */
function shorten(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  return `${clip(text, half)} ${clipStart(text, half)}`;
}

/** What a runtime missed, within the budget: recent messages whole, older ones shortened, and always the first. */
export function briefing(missed: HistoryEntry[], budgetTokens = BUDGET_TOKENS): string {
  const lines = missed.map(({ role, text }) => `${SPEAKERS[role]}: ${text}`);
  const [first] = lines;
  if (first === undefined) return "";

  const opening = shorten(first, SHORTENED_CHARS);
  const files = [...new Set(missed.flatMap((entry) => entry.files ?? []))];
  const changed = files.length > 0 ? [`Files changed: ${clipStart(files.join(", "), MAX_FILE_LIST_CHARS)}`] : [];
  const frameTokens = estimateTokens(INTRODUCTION + opening + changed.join()) + 30;
  const wholeTokens = (budgetTokens - frameTokens) * WHOLE_SHARE;
  const kept: string[] = [];
  let spentTokens = 0;
  let keepWhole = true;
  for (const line of lines.toReversed()) {
    keepWhole &&= spentTokens + estimateTokens(line) <= wholeTokens;
    // The newest message matters most, so one that is too long still gets the whole share.
    const maxChars = kept.length === 0 ? wholeTokens * 4 : SHORTENED_CHARS;
    const text = keepWhole ? line : shorten(line, maxChars);
    spentTokens += estimateTokens(text) + 1;
    if (spentTokens + frameTokens > budgetTokens) break;
    kept.push(text);
  }

  const leftOut = lines.length - kept.length - 1;
  if (leftOut > 0) kept.push(`[${plural(leftOut, "message")} left out]`);
  if (leftOut >= 0) kept.push(opening);
  return `${INTRODUCTION}\n${asData("earlier messages", [...kept.reverse(), ...changed].join("\n\n"))}`;
}

/** A turn's text, as the separate blocks to send: the briefing, the context, and last the prompt. */
export function promptBlocks({ missed, context, prompt }: RunRequest): string[] {
  return [briefing(missed), context, prompt].filter((text) => text.trim() !== "");
}
