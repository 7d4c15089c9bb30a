import { lexInline } from "./lex.ts";

const graphemes = new Intl.Segmenter();

/** The cleanest place to cut from `earliest` to `latest`: a paragraph's end, a line's, a sentence's, a word's. */
export function findBoundary(text: string, earliest: number, latest: number): number {
  const range = text.slice(earliest, latest);
  for (const separator of ["\n\n", "\n", ". ", "。", " "]) {
    const at = range.lastIndexOf(separator);
    if (at === -1) continue;
    const cut = earliest + at + separator.length;
    return separator.endsWith("\n") ? cut : outsideInlineMarkup(text, earliest, cut);
  }
  const character = graphemes.segment(text).containing(latest)?.index ?? latest;
  if (character >= earliest) return outsideInlineMarkup(text, earliest, character);
  const halvesPair = (text.codePointAt(latest - 1) ?? 0) > 0xffff;
  return halvesPair ? latest + 1 : latest;
}

/** Moves a cut back to the start of the link, code span or emphasis that it would break, if that is near. */
function outsideInlineMarkup(text: string, earliest: number, cut: number): number {
  let start = text.lastIndexOf("\n", cut - 1) + 1;
  const [line = ""] = text.slice(start).split("\n", 1);
  for (const { type, raw } of lexInline(line)) {
    if (start + raw.length > cut) return type !== "text" && start >= earliest ? start : cut;
    start += raw.length;
  }
  return cut;
}
