import { badRequest } from "./refusal.ts";

const STYLES = ["b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "tg-spoiler"];
const TAGS = [...STYLES, "a", "code", "pre", "blockquote"];
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"' };
const PART = /<(\/?)([a-z-]+)(?: (?:href|class)="[^"<>]*")?>|&(?:lt|gt|amp|quot);|[^<>&]+|[<>&]/g;

function mayContain(outer: string, inner: string): boolean {
  if (outer === "pre") return inner === "code";
  if (outer === "code" || inner === "blockquote") return false;
  if (outer === "blockquote") return true;
  if (outer === "a") return STYLES.includes(inner);
  return inner !== "code" && inner !== "pre";
}

/** The text that a reader sees. Holds to the documented rules, of which the real server forgives a few. */
export function parseTelegramHtml(html: string): string {
  const invalid = (why: string) => badRequest(`can't parse entities: ${why}`);
  const open: string[] = [];
  let text = "";
  for (const [part, closes, tag] of html.matchAll(PART)) {
    if (/^[<>&]$/.test(part)) throw invalid(`Unescaped "${part}"`);
    if (!tag) {
      text += ENTITIES[part.startsWith("&") && part] ?? part;
    } else if (closes) {
      if (open.pop() !== tag) throw invalid(`Unmatched end tag "${tag}"`);
    } else {
      if (!TAGS.includes(tag)) throw invalid(`Unsupported start tag "${tag}"`);
      if (!open.every((outer) => mayContain(outer, tag))) throw invalid(`"${tag}" inside "${open}"`);
      open.push(tag);
    }
  }
  if (open.length > 0) throw invalid(`Can't find end tag corresponding to start tag "${open[0]}"`);
  return text;
}
