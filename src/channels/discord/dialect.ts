import type { Dialect } from "../markdown/dialect.ts";
import { between, quoteLines, separateBackticks, ZERO_WIDTH_SPACE } from "../markdown/marks.ts";

/** A backslash inside an address would become part of the link, so addresses are matched in order to be skipped. */
const ADDRESS_OR_MARK = /(https?:\/\/[^\s\\`*|<>[\]]+)|[\\`*_~|<>[\]]|(?<=^ *)[#-]/gm;

function escapeText(text: string): string {
  return text
    .replace(ADDRESS_OR_MARK, (mark, address?: string) => address ?? `\\${mark}`)
    .replace(/@(?=everyone|here)|(?<=<)@/g, `@${ZERO_WIDTH_SPACE}`);
}

export const discordMarkdown: Dialect = {
  text: escapeText,
  bold: between("**"),
  italic: between("*"),
  strike: between("~~"),
  code: (code) => (code.includes("`") ? `\`\` ${separateBackticks(code, 2)} \`\`` : `\`${code}\``),
  codeBlock: (code, language = "") => `\`\`\`${language.replace("#", "s")}\n${separateBackticks(code, 3)}\n\`\`\``,
  link(inner, href) {
    const isLinkable = /^https?:\/\/[^\s\\`<>()@]+$/i.test(href) && !inner.includes("\n");
    return isLinkable ? `[${inner}](<${href}>)` : `${inner} (${escapeText(href)})`;
  },
  quote: quoteLines,
};
