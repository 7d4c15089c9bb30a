// Slack's own markup has no escape for `*`, `_`, `~` or a backtick. In a rich text block, text is only ever text.
import type { RichTextBlock, RichTextLink, RichTextText } from "@slack/web-api";
import type { Dialect } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";

type Tag = "bold" | "italic" | "strike" | "code" | "preformatted" | "quote" | "link";
type Run = RichTextText | RichTextLink;

interface Part {
  type: "rich_text_section" | "rich_text_quote" | "rich_text_preformatted";
  elements: Run[];
}

const STYLES = ["bold", "italic", "strike", "code"] as const;
/** Without the punctuation that ends its sentence. */
const ADDRESS = /(https?:\/\/[\w-][^\s<>]*[^\s<>.,:;!?'")\]])/;

// The renderer joins strings, so each construct goes between two tags that no text can hold: `\0bold\0…\0bold\0`.
const asText = (text: string) => text.replaceAll("\0", "\ufffd");
const tagged = (tag: Tag) => (inner: string) => `\0${tag}\0${inner}\0${tag}\0`;

const tags: Dialect = {
  text: asText,
  bold: tagged("bold"),
  italic: tagged("italic"),
  strike: tagged("strike"),
  code: (code) => tagged("code")(asText(code)),
  codeBlock: (code) => tagged("preformatted")(asText(code)),
  link: (inner, href) => `\0link ${asText(href).replace(/\s/g, encodeURIComponent)}\0${inner}\0link\0`,
  quote: tagged("quote"),
};

/** Slack links no bare address in rich text by itself. */
function runsOf(text: string, open: Map<string, string>): Run[] {
  const styles = STYLES.filter((style) => open.has(style));
  const style = styles.length > 0 ? Object.fromEntries(styles.map((name) => [name, true])) : undefined;
  const url = open.get("link");
  if (url) return [{ type: "link", url, text, style }];
  if (open.has("code") || open.has("preformatted")) return [{ type: "text", text, style }];
  return text.split(ADDRESS).flatMap((piece, index): Run | [] => {
    if (index % 2 === 1) return { type: "link", url: piece, style };
    return piece ? { type: "text", text: piece, style } : [];
  });
}

export function richTextOf(markdown: string): RichTextBlock {
  const parts: Part[] = [];
  /** The tags that are open, each with its argument. */
  const open = new Map<string, string>();
  let part: Part | undefined;
  const rendered = renderMarkdown(markdown, tags);
  for (const [index, piece] of rendered.split("\0").entries()) {
    if (index % 2 === 1) {
      const [tag = "", argument = ""] = piece.split(" ");
      if (!open.delete(tag)) open.set(tag, argument);
      if (tag === "preformatted" || tag === "quote") part = undefined;
      continue;
    }
    const isCode = open.has("preformatted");
    // A part begins on a line of its own, so the line break before it would show as an empty line.
    const text = part || isCode ? piece : piece.replace(/^\n/, "");
    if (!text) continue;
    if (!part) {
      const type = open.has("quote") ? "rich_text_quote" : "rich_text_section";
      part = { type: isCode ? "rich_text_preformatted" : type, elements: [] };
      parts.push(part);
    }
    part.elements.push(...runsOf(text, open));
  }
  return { type: "rich_text", elements: parts };
}
