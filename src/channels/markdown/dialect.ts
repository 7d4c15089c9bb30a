/** How one platform writes each construct. `text`, `code` and `href` arrive raw; `inner` is already rendered. */
export interface Dialect {
  text(text: string): string;
  bold(inner: string): string;
  italic(inner: string): string;
  strike(inner: string): string;
  /** Never inside a style or a link. */
  code(code: string): string;
  codeBlock(code: string, language: string | undefined): string;
  /** `href` is http, https or mailto, and differs from the label. */
  link(inner: string, href: string): string;
  /** Never inside another quote. */
  quote(inner: string): string;
}

const unchanged = (text: string) => text;

export const plainText: Dialect = {
  text: unchanged,
  bold: unchanged,
  italic: unchanged,
  strike: unchanged,
  code: unchanged,
  codeBlock: unchanged,
  link: (inner, href) => `${inner} (${href})`,
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}`,
};

export const ZERO_WIDTH_SPACE = "\u200b";

export function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** For styles that are written with punctuation. A mark counts only where it touches the text, and on its own line. */
export function between(mark: string): (inner: string) => string {
  return (inner) => inner.replace(/\S(?:.*\S)?/g, (line) => mark + line + mark);
}

/** Keeps backticks from ending the code around them, where there is no longer fence to use. */
export function separateBackticks(text: string, run: 2 | 3): string {
  return text.replace(/`+/g, (ticks) => (ticks.length < run ? ticks : [...ticks].join(ZERO_WIDTH_SPACE)));
}
