import type { MarkedToken, Token, Tokens } from "marked";
import type { Dialect } from "./dialect.ts";
import { known } from "./lex.ts";

type Style = "bold" | "italic" | "strike";

export interface InlineContext {
  dialect: Dialect;
  /** What follows each line break, inside a list item. */
  indent: string;
  styles?: Style[];
  inLink?: boolean;
}

interface Span {
  markup: string;
  isCode?: boolean;
}

const STYLE_OF = { strong: "bold", em: "italic", del: "strike" } as const;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

export function renderInline(tokens: Token[], context: InlineContext, style?: Style): string {
  const spans = style ? styledSpans(tokens, context, style) : spansOf(tokens, context);
  return spans.map((span) => span.markup).join("");
}

function decodeEntities(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity);
}

function spansOf(tokens: Token[], context: InlineContext): Span[] {
  return known(tokens).flatMap((token) => spansOfToken(token, context));
}

function textSpan(text: string, { dialect, indent }: InlineContext): Span {
  return { markup: dialect.text(text.replaceAll("\n", `\n${indent}`)) };
}

function spansOfToken(token: MarkedToken, context: InlineContext): Span | Span[] {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return styledSpans(token.tokens, context, STYLE_OF[token.type]);
    case "codespan":
      if (context.inLink || !token.text.trim()) return textSpan(token.text, context);
      return { markup: context.dialect.code(token.text), isCode: true };
    case "link":
    case "image":
      return linkSpan(token, context);
    case "text":
      return textSpan(decodeEntities(token.text), context);
    case "escape":
      return textSpan(token.text, context);
    case "br":
      return textSpan("\n", context);
    case "checkbox":
      return [];
    default:
      return textSpan(token.raw, context);
  }
}

/** A style closes before code and reopens after it, since Telegram allows no code inside one. */
function styledSpans(tokens: Token[], context: InlineContext, style: Style): Span[] {
  const { dialect, styles = [] } = context;
  if (styles.includes(style)) return spansOf(tokens, context);

  const runs: Span[] = [];
  for (const span of spansOf(tokens, { ...context, styles: [...styles, style] })) {
    const last = runs.at(-1);
    if (last && !last.isCode && !span.isCode) last.markup += span.markup;
    else runs.push(span);
  }
  return runs.map((run) => (run.isCode || !run.markup.trim() ? run : { markup: dialect[style](run.markup) }));
}

/** An image becomes a link to it, so that nothing is fetched unasked. */
function linkSpan(token: Tokens.Link | Tokens.Image, context: InlineContext): Span {
  // Platforms link a bare address by themselves.
  if (token.type === "link" && token.autolink) return textSpan(token.text, context);

  const href = decodeEntities(token.href);
  const label = renderInline(token.tokens, { ...context, inLink: true });
  if (!label.trim() || token.text === href) return textSpan(href, context);
  if (SAFE_LINK.test(href) && !context.inLink) return { markup: context.dialect.link(label, href) };
  return { markup: href ? label + context.dialect.text(` (${href})`) : label };
}
