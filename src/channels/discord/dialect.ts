import { between, type Dialect, plainText, separateBackticks, ZERO_WIDTH_SPACE } from "../markdown/dialect.ts";

/** A backslash inside an address would become part of the link, so addresses are matched in order to be skipped. */
const ADDRESS_OR_MARK = /(https?:\/\/[^\s\\`*|<>[\]]+)|[\\`*_~|<>[\]]|(?<=^ *)[#-]/gm;

/** Text comes in spans, so the next one may finish a word that this one begins. */
function defuseCallToAll(text: string): string {
  return text.replace(/@(?=([a-z]*))/g, (sign, word: string, index: number) => {
    const endsSpan = index + 1 + word.length === text.length;
    const calls = ["everyone", "here"].some((all) => word.startsWith(all) || (endsSpan && all.startsWith(word)));
    return calls ? sign + ZERO_WIDTH_SPACE : sign;
  });
}

/** The other mentions start with `<`, which is escaped. */
function escapeText(text: string): string {
  return defuseCallToAll(text).replace(ADDRESS_OR_MARK, (mark, address?: string) => address ?? `\\${mark}`);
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
  // A quote's marks would show inside its code.
  quote: (inner) => (inner.includes("```") ? inner : plainText.quote(inner)),
};
