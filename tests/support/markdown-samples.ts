import fc from "fast-check";

const FRAGMENTS = [
  ...["*", "**", "_", "~~", "`", "``", "```", "\\", "[", "]", "![", "!", "](https://example.com/a) ", "](x) ", "|"],
  ...["<b>", "<!--", "<", ">", "&", "&lt;", "😀", "é", " ", " ", "\t", ". ", "https://example.com ", "@", "1", "\\."],
  ...["\n", "\n\n", "\r\n", "\n# ", "\n> ", "\n> > ", "\n- ", "\n  - ", "\n1. ", "\n- [x] ", "\n    ", "\n---\n"],
  ...["\n```\n", "\n```js\n", "\n  ```\n", "\n> ```\n", "\n~~~\n", "\n\n|a|b|\n|-|-|\n", "\n[a]: "],
];

/** Markup at random, with a platform's own fragments, around "words" that are each one distinct Han character. */
export function markdownWith(fragments: string[]) {
  return fc
    .array(fc.option(fc.constantFrom(...FRAGMENTS, ...fragments), { freq: 3 }), { maxLength: 200, size: "max" })
    .map((parts) => parts.map((part, index) => part ?? String.fromCharCode(0x4e00 + index)).join(""));
}

export const wordsIn = (text: string) => [...new Set(text.match(/\p{Script=Han}/gu))].sort();
export const propertyRuns = (seed: number, runs = 200) => ({
  seed,
  numRuns: Number(process.env.PROPERTY_RUNS ?? runs),
});
