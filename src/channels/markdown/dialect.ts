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
