import { between, type Dialect, plainText } from "../markdown/dialect.ts";

/** A zero-width space keeps backticks from opening or closing a block. */
const withoutFences = (text: string) => text.replace(/`(?=``)/g, "`\u200b");

/** WhatsApp has no escapes and no labelled links. Text cannot mention anyone: that takes a field which we never set. */
export const whatsappText: Dialect = {
  text: withoutFences,
  bold: between("*"),
  italic: between("_"),
  strike: between("~"),
  code: (code) => (code.includes("`") ? `\`\`\`\u200b${withoutFences(code)}\u200b\`\`\`` : `\`${code}\``),
  codeBlock: (code) => `\`\`\`\n${withoutFences(code)}\n\`\`\``,
  link: (inner, href) => `${inner} (${withoutFences(href)})`,
  quote: plainText.quote,
};
