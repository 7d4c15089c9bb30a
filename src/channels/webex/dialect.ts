import { codeBlock } from "../../core/markdown.ts";
import { between, type Dialect, escapeHtml, plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";

/** An underscore within a word is no markup, and escaping it would break a bare address. */
const MARKUP = /[\\`*[\]~|]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|!$/gu;

/** Code has no escapes, and Webex does not say that it spares code when it looks for mentions. */
const withoutMentions = (code: string) => code.replace(/<(?=@|spark-)/gi, "<\u200b");

const webexMarkdown: Dialect = {
  text: (text) => escapeHtml(text).replace(MARKUP, "\\$&"),
  bold: between("**"),
  italic: between("*"),
  strike: between("~~"),
  code(code) {
    const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
    const fence = "`".repeat(longest + 1);
    const padding = fence.length > 1 ? " " : "";
    return fence + padding + withoutMentions(code) + padding + fence;
  },
  codeBlock: (code, language) => codeBlock(withoutMentions(code), language),
  link(inner, href) {
    const encode = (sign: string) => Buffer.from(sign).toString("hex").toUpperCase().replace(/../g, "%$&");
    return `[${inner}](${href.replace(/[\s()<>\\`]/g, encode)})`;
  },
  quote: (inner) => `${plainText.quote(inner)}\n`,
};

/** Webex reads Markdown again: it would join lines, and take their first signs for headings, lists or code. */
function keepLines(markdown: string): string {
  let openFence: string | undefined;
  const lines = markdown.split("\n").map((line) => {
    const [, quote = "", content = ""] = /^(> )?(.*)$/s.exec(line) ?? [];
    if (openFence) {
      if (content === openFence) openFence = undefined;
      return line;
    }
    openFence = /^(`{3,})[^`]*$/.exec(content)?.[1];
    if (openFence || !content.trim()) return line;
    const inert = content
      .replace(/^[ \t]+/, (indent) => "\u00a0".repeat(indent.length))
      .replace(/^[-+=#]/, "\\$&")
      .replace(/^(\d+)([.)])/, "$1\\$2");
    return `${quote}${inert}  `;
  });
  return lines.join("\n").trimEnd();
}

export function renderForWebex(markdown: string): string {
  return keepLines(renderMarkdown(markdown, webexMarkdown));
}
