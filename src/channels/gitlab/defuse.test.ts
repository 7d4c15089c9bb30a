import fc from "fast-check";
import { expect, test } from "vitest";
import { readNote } from "../../../tests/support/fake-gitlab/markdown.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { defuse } from "./defuse.ts";

const RUNS = { seed: 42, numRuns: Number(process.env.PROPERTY_RUNS ?? 500) };
const FRAGMENTS = [
  ...["/merge", "\n/approve", "\r/close", "\n\r/CLOSE", " /merge", "@all", " @dev", "@", "&#64;all", "&commat;all"],
  ...["*", "**", "_", "`", "``", "\\", "[", "]", "![", "](https://example.com/a) ", "|", "$", "<b>", "<!--", "<", ">"],
  ...["\n", "\n\n", "\r\n", "\n# ", "\n> ", "\n>>>\n", "\n- ", "\n  - ", "\n1. ", "\n    ", "\n---\n", " ", "😀"],
  ...[
    "\n```\n",
    "\n```js\n",
    "\n  ```\n",
    "\n> ```\n",
    "\n~~~\n",
    "\n\n|a|b|\n|-|-|\n",
    "\n[a]: ",
    "https://example.com/",
  ],
];

/** Markup at random, around "words" that are each one distinct Han character, so that any loss shows. */
const markdowns = fc
  .array(fc.option(fc.constantFrom(...FRAGMENTS), { freq: 4 }), { maxLength: 80, size: "max" })
  .map((parts) => parts.map((part, index) => part ?? String.fromCharCode(0x4e00 + index)).join(""));
const wordsIn = (text: string) => [...new Set(text.match(/\p{Script=Han}/gu))].sort();

test("no Markdown, however it is split, loses text or runs an action, mentions someone or loads an image", () => {
  const property = fc.property(markdowns, fc.integer({ min: 40, max: 400 }), (markdown, max) => {
    const notes = splitMarkdown(markdown, { max, measure: (piece) => piece.length }).map(defuse);
    for (const note of notes) expect(readNote(note)).toMatchObject({ quickActions: [], mentions: [], images: [] });
    expect(wordsIn(notes.join(""))).toEqual(wordsIn(markdown));
  });
  fc.assert(property, RUNS);
});

test("the fake would act on a note that was not defused", () => {
  expect(readNote("&#64;all\n\r/Merge")).toMatchObject({ quickActions: ["/Merge"], mentions: ["@all"] });
});

test.each([
  "```sh\n/usr/bin/env a <b\n@decorator\n```",
  "Install `@scope/name` for `List<T>`, and mail a@example.com.",
  "1. Run:\n   ```py\n   @cache\n   ```",
])("code stays exact in %j", (markdown) => {
  expect(readNote(defuse(markdown)).text).toBe(readNote(markdown).text);
  expect(defuse(markdown)).not.toContain("@\u2060");
});

test.each(["@", "`", "> ", " ", "|-", "<a", "- `@a`\n", "https://a/", "```\n/\n```\n"])(
  "%j repeated does not stall",
  (unit) => {
    const note = defuse(`x${unit.repeat(100_000 / unit.length)}end`);
    expect(note.length).toBeLessThan(1_000_000);
    expect(note).toContain("end");
  },
);
