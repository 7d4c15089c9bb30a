// Shared by the dialects that, like Markdown itself, style text with punctuation.

export const ZERO_WIDTH_SPACE = "\u200b";

/** A mark counts only where it touches the text, and on its own line. */
export function between(mark: string): (inner: string) => string {
  return (inner) => inner.replace(/\S(?:.*\S)?/g, (line) => mark + line + mark);
}

/** Keeps backticks from ending the code around them, where there is no longer fence to use. */
export function separateBackticks(text: string, run: 2 | 3): string {
  return text.replace(/`+/g, (ticks) => (ticks.length < run ? ticks : [...ticks].join(ZERO_WIDTH_SPACE)));
}

export function quoteLines(inner: string): string {
  // A quote's marks would show inside its code.
  return inner.includes("```") ? inner : `> ${inner.replaceAll("\n", "\n> ")}`;
}
