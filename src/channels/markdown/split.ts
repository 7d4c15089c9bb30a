import { findBoundary } from "./boundary.ts";
import { lexBlocks } from "./lex.ts";
import { LANGUAGE } from "./render.ts";
import { type Seam, seamAt } from "./seam.ts";

interface SizeLimit {
  max: number;
  /** The size of one piece of Markdown as the platform counts it: rendered or raw, characters or bytes. */
  measure(markdown: string): number;
}

/** The text that is still to be placed, and the fence or table heading that it starts inside. */
interface Remainder {
  opening: string;
  text: string;
}

/** How far past a cut we read to see what it would break. */
const LOOKAHEAD = 300;

/**
 * Cuts Markdown into pieces that each fit and each render on their own. The lexer only ever sees about one
 * piece at a time, which keeps the work linear whatever the input.
 */
export function splitMarkdown(markdown: string, limit: SizeLimit): string[] {
  const pieces: string[] = [];
  let rest: Remainder = { opening: "", text: markdown.replace(/\r\n?/g, "\n") };
  while (/\S/.test(rest.text)) {
    const whole = rest.opening + rest.text;
    // Markup takes no room once rendered, so a longer source may still fit.
    if (rest.text.length <= 2 * limit.max && limit.measure(whole) <= limit.max) {
      if (pieces.length === 0 || hasContent(whole)) pieces.push(whole);
      break;
    }
    const [piece, next] = takePiece(rest, limit);
    if (hasContent(piece)) pieces.push(piece);
    rest = next;
  }
  return pieces;
}

/** A cut next to a fence can leave an empty code block. */
function hasContent(piece: string): boolean {
  return lexBlocks(piece).some((block) =>
    block.type === "code" ? block.text.trim() || block.lang?.replace(LANGUAGE, "") : block.raw.trim(),
  );
}

function takePiece({ opening, text }: Remainder, limit: SizeLimit): [string, Remainder] {
  let length = Math.min(limit.max, text.length);
  while (true) {
    const { cut, seam } = cutNear(opening + text.slice(0, length + LOOKAHEAD), opening.length, length);
    const taken = cut - opening.length;
    const size = limit.measure(seam.head);
    if (size <= limit.max || (length === 1 && !opening)) {
      const tail = text.slice(taken);
      const resumed = seam.resume(tail);
      // Deep quote markers could otherwise add text as fast as the pieces take it away.
      const advances = resumed.length <= tail.length + taken / 2;
      return [seam.head, { opening: seam.opening, text: advances ? resumed : tail }];
    }
    length = Math.max(1, Math.floor(Math.min(length, taken) * (limit.max / size) * 0.95));
    const openingCrowdsOutText = opening && (length === 1 || limit.measure(`${opening}x`) > limit.max / 2);
    if (openingCrowdsOutText) return takePiece({ opening: "", text }, limit);
  }
}

/** A code block or table that starts late moves whole to the next piece. */
function cutNear(window: string, from: number, length: number): { cut: number; seam: Seam } {
  const earliest = from + Math.ceil(length / 2);
  const cut = findBoundary(window, earliest, from + length);
  const seam = seamAt(window, cut);
  if (seam.blockStart === undefined || seam.blockStart < earliest) return { cut, seam };
  return { cut: seam.blockStart, seam: seamAt(window, seam.blockStart) };
}
