// What GitLab makes of a note: the text that people see, and what it would act on.
import { marked } from "marked";

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', commat: "@" };

function textOf(html: string): string {
  const decode = (entity, decimal, hex, name) =>
    name ? (ENTITIES[name] ?? entity) : String.fromCodePoint(decimal ? Number(decimal) : Number.parseInt(hex, 16));
  return html.replace(/<!--.*?(-->|$)|<[^>]*>/gs, "").replace(/&(?:#(\d+)|#x([\da-f]+)|(\w+));/gi, decode);
}

export function readNote(note: string) {
  const body = note.replaceAll("\r", "").trim();
  const html = marked.parse(body, { async: false });
  const prose = html.replace(/<code.*?<\/code>/gs, " ").replace(/<[^>]*>/g, " $&");
  return {
    text: textOf(html).replaceAll("\u2060", "").trim(),
    // As strict as any version: no kind of code block is exempt.
    quickActions: body.split("\n").filter((line) => /^\/[a-z]/i.test(line)),
    mentions: textOf(prose).match(/(?<!\w)@\w+/g) ?? [],
    images: html.match(/<img/g) ?? [],
  };
}
