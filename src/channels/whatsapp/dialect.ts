import type { Dialect } from "../markdown/dialect.ts";

/** A style ends with its line, and its marker counts only where it touches the text. */
const styled = (marker: string) => (inner: string) => inner.replace(/\S(?:.*\S)?/g, `${marker}$&${marker}`);

/** A zero-width space keeps backticks from opening or closing a block. */
const withoutFences = (text: string) => text.replace(/`(?=``)/g, "`\u200b");

/** WhatsApp has no escapes and no labelled links. Text cannot mention anyone: that takes a field which we never set. */
export const whatsappText: Dialect = {
  text: withoutFences,
  bold: styled("*"),
  italic: styled("_"),
  strike: styled("~"),
  code: (code) => (code.includes("`") ? `\`\`\`\u200b${withoutFences(code)}\u200b\`\`\`` : `\`${code}\``),
  codeBlock: (code) => `\`\`\`\n${withoutFences(code)}\n\`\`\``,
  link: (inner, href) => `${inner} (${withoutFences(href)})`,
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}`,
};
