const MAX_WORDS = 16;

/** An FTS5 query for all the words, each quoted so that `don't` or `a.ts` is never read as syntax. Empty if there are none. */
export function matchAllWords(text: string): string {
  return text
    .replaceAll("\0", " ")
    .split(/\s+/)
    .filter((word) => /[\p{L}\p{N}]/u.test(word))
    .slice(0, MAX_WORDS)
    .map((word) => `"${word.replaceAll('"', '""')}"`)
    .join(" ");
}
