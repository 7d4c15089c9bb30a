// What it takes for both sides of a cut to read as they did when they were one text.
import type { MarkedToken } from "marked";
import { known, lexBlocks } from "./lex.ts";

export interface Seam {
  /** Where the code block or table that the cut goes through begins. */
  blockStart?: number;
  /** The text before the cut, with an open fence closed. */
  head: string;
  /** Starts the next piece: a fence, or a table's heading. */
  opening: string;
  /** Adapts the text after the cut to its new place at the start of a message. */
  resume(tail: string): string;
}

const CONTAINER_MARKERS = /^(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*/;
const BLOCK_MARKER = /^(?:[-+*=_]+(?:\s|$)|#+\s|>|```|~~~)/;

/** `text` runs a little past the cut, since the next line tells whether a block goes on. */
export function seamAt(text: string, cut: number): Seam {
  const head = text.slice(0, cut);
  const [nextLine = ""] = /^\s*[^\n]*/.exec(text.slice(cut)) ?? [];
  const lines = (head + nextLine).split("\n");
  const path = pathToLastBlock(lexBlocks(head + nextLine));
  const block = path.at(-1);
  const inList = path[0]?.type === "list";
  const midLine = !head.endsWith("\n");

  const first = Math.max(0, lastFilled(lines) - lastFilled(block?.raw.split("\n") ?? []));
  const blockStart = lines.slice(0, first).reduce((sum, line) => sum + line.length + 1, 0);
  const [firstLine = "", secondLine = ""] = lines.slice(first);

  if (block?.type === "code" && block.codeBlockStyle === "indented") {
    return { head, opening: "", resume: (tail) => (midLine ? `    ${tail}` : tail) };
  }
  if (block?.type === "code" && blockStart + firstLine.length < cut) {
    return { blockStart, ...throughCode(head, firstLine) };
  }
  if (block?.type === "table" && !midLine && path.length === 1 && blockStart < cut) {
    const heading = `${firstLine}\n${secondLine}\n`;
    if (blockStart + heading.length <= cut) return { blockStart, head, opening: heading, resume: (tail) => tail };
  }
  if (midLine) return { head, opening: "", resume: keepAsProse };
  return { head, opening: "", resume: (tail) => (inList ? dedent(tail, Number.POSITIVE_INFINITY) : tail) };
}

function pathToLastBlock(tokens: MarkedToken[]): MarkedToken[] {
  const last = tokens.findLast((token) => token.type !== "space");
  if (last?.type === "list") return [last, ...pathToLastBlock(known(last.items.at(-1)?.tokens))];
  if (last?.type === "blockquote") return [last, ...pathToLastBlock(known(last.tokens))];
  return last ? [last] : [];
}

function lastFilled(lines: string[]): number {
  return lines.findLastIndex((line) => /[^\s>]/.test(line));
}

function throughCode(head: string, openingLine: string): Seam {
  const [markers = ""] = CONTAINER_MARKERS.exec(openingLine) ?? [];
  const opener = openingLine.slice(markers.length);
  const [fence = ""] = /^(?:`+|~+)/.exec(opener) ?? [];
  const prefix = markers.replace(/[^\s>]/g, " ");
  const quotes = prefix.trimStart();
  const midLine = !head.endsWith("\n");
  return {
    head: `${head}${midLine ? "\n" : ""}${prefix}${fence}`,
    opening: `${quotes}${opener}\n`,
    resume: (tail) => dedent(midLine ? prefix + tail : tail, prefix.length - quotes.length),
  };
}

/** The middle of a sentence must not turn into a heading, a bullet or a fence by starting a line. */
function keepAsProse(tail: string): string {
  const text = tail.trimStart();
  const startsNewLine = tail.slice(0, tail.length - text.length).includes("\n");
  if (startsNewLine) return tail;
  return BLOCK_MARKER.test(text) ? `\\${text}` : text;
}

/** Lifts what is left of a list item to the margin, where its indentation would otherwise read as code. */
function dedent(text: string, atMost: number): string {
  let width = atMost;
  let lifted = "";
  for (const { 0: line, 1: indent = "", index } of text.matchAll(/([ \t]*)[^\n]*\n?/g)) {
    if (line.trim()) width = Math.min(width, indent.length);
    if (width === 0) return lifted + text.slice(index);
    lifted += line.slice(Math.min(width, indent.length));
  }
  return lifted;
}
