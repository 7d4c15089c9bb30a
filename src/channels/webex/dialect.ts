import type { Dialect } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
/** An underscore within a word is no markup, and escaping it would break a bare address. */
const MARKUP = /[\\`*[\]~|]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|!$/gu;

/** Code has no escapes, and Webex does not say that it spares code when it looks for mentions. */
const withoutMentions = (code: string) => code.replace(/<(?=@|spark-)/gi, "<\u200b");

function fenceFor(code: string, atLeast: number): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(atLeast, longest + 1));
}

/** A marker counts only where it touches the text. */
const styled = (marker: string) => (inner: string) => inner.replace(/\S(?:.*\S)?/g, `${marker}$&${marker}`);

const webexMarkdown: Dialect = {
  text: (text) => text.replace(/[&<>]/g, (sign) => ENTITIES[sign] ?? sign).replace(MARKUP, "\\$&"),
  bold: styled("**"),
  italic: styled("*"),
  strike: styled("~~"),
  code(code) {
    const fence = fenceFor(code, 1);
    const padding = fence.length > 1 ? " " : "";
    return fence + padding + withoutMentions(code) + padding + fence;
  },
  codeBlock(code, language = "") {
    const fence = fenceFor(code, 3);
    return `${fence}${language}\n${withoutMentions(code)}\n${fence}`;
  },
  link(inner, href) {
    const encode = (sign: string) => Buffer.from(sign).toString("hex").toUpperCase().replace(/../g, "%$&");
    return `[${inner}](${href.replace(/[\s()<>\\`]/g, encode)})`;
  },
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}\n`,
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
