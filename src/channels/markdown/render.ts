import type { MarkedToken, Token, Tokens } from "marked";
import type { Dialect } from "./dialect.ts";
import { type InlineContext, renderInline } from "./inline.ts";
import { known, lex } from "./lex.ts";
import { renderTable } from "./table.ts";

interface Context extends InlineContext {
  inQuote?: boolean;
}

export const LANGUAGE = /^[\w+#.-]{1,32}(?!\S)/;
const LIST_INDENT = "   ";

/** Renders one message: a piece from `splitMarkdown`, or any unfinished start of one. */
export function renderMarkdown(markdown: string, dialect: Dialect): string {
  const rendered = renderBlocks(lex(markdown), { dialect, indent: "" });
  // Markup with nothing in it yet is shown as typed, since platforms refuse an empty message.
  return (rendered || dialect.text(markdown.trim())).toWellFormed();
}

/** The caller indents the first line. Blank lines stay where the writer put them. */
function renderBlocks(tokens: Token[], context: Context, afterMarker = false): string {
  let output = "";
  let gap = "\n";
  for (const token of known(tokens)) {
    const block = renderBlock(token, context);
    if (block.trim()) {
      const indent = token.type === "code" ? "" : context.indent;
      if (output) output += gap + indent;
      else if (afterMarker && token.type === "code") output += "\n";
      output += block;
      gap = "\n";
    }
    if (token.type === "space" || token.raw.endsWith("\n\n")) gap = "\n\n";
  }
  return output;
}

function renderBlock(token: MarkedToken, context: Context): string {
  const { dialect } = context;
  switch (token.type) {
    case "paragraph":
    case "text":
      return renderInline(token.tokens ?? [token], context);
    case "heading":
      return renderInline(token.tokens, context, "bold");
    case "code":
      return renderCode(token, dialect);
    case "blockquote":
      return renderQuote(token, context);
    case "list":
      return renderList(token, context);
    case "table":
      return renderTable(token, context);
    case "hr":
      return "──────────";
    case "checkbox":
      return "";
    default:
      return dialect.text(token.raw);
  }
}

/** Anything after the fence that is not just a language, such as a file's path, is shown above the code. */
function renderCode({ text, lang: info = "" }: Tokens.Code, dialect: Dialect): string {
  const language = LANGUAGE.exec(info)?.[0];
  const title = info === language ? "" : dialect.text(info);
  // marked ends the text with one line break too many when the block is indented or its last line is blank.
  const block = text.trim() && dialect.codeBlock(text.replace(/\n$/, ""), language);
  return [title, block].filter(Boolean).join("\n");
}

function renderQuote(quote: Tokens.Blockquote, context: Context): string {
  if (context.inQuote) return renderBlocks(quote.tokens, context);
  const inner = renderBlocks(quote.tokens, { ...context, indent: "", inQuote: true });
  return inner && context.dialect.quote(inner);
}

function renderList(list: Tokens.List, context: Context): string {
  const inside = { ...context, indent: context.indent + LIST_INDENT };
  const items = list.items.map((item) => {
    const marker = context.dialect.text(markerOf(item, list.ordered, context.indent !== ""));
    return `${marker} ${renderBlocks(item.tokens, inside, true)}`;
  });
  return items.join(`${list.loose ? "\n" : ""}\n${context.indent}`);
}

/** Numbers stay as written: "3." then "7." may name the options that the reader has to choose from. */
function markerOf(item: Tokens.ListItem, ordered: boolean, nested: boolean): string {
  const number = ordered ? /\d+[.)]/.exec(item.raw)?.[0] : undefined;
  if (!item.task) return number ?? (nested ? "◦" : "•");
  const box = item.checked ? "☑" : "☐";
  return number ? `${number} ${box}` : box;
}
