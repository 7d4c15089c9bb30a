import { expect, test } from "vitest";
import { plainText } from "./dialect.ts";
import { renderMarkdown } from "./render.ts";
import { splitMarkdown } from "./split.ts";

const raw = (max: number) => ({ max, measure: (piece: string) => piece.length });
const rendered = (max: number) => ({
  max,
  measure: (piece: string) => renderMarkdown(piece, plainText).length,
});

test.each([
  ["a paragraph's end", "one two three four\n\nfive\nsix seven", ["one two three four\n\n", "five\nsix seven"]],
  ["a sentence's end", "One two three four. Five six seven", ["One two three four. ", "Five six seven"]],
  ["the start of a code span", "one two three four `five six seven`", ["one two three four ", "`five six seven`"]],
  [
    "a word, which stays prose",
    "one two three four five six s # eight",
    ["one two three four five six s ", "\\# eight"],
  ],
  ["a whole emoji", `${"a".repeat(26)}👩‍👩‍👧`, ["a".repeat(26), "👩‍👩‍👧"]],
  [
    "the start of late code",
    "one two three four\n```\na\nb\nc\nd\ne\n```",
    ["one two three four\n", "```\na\nb\nc\nd\ne\n```"],
  ],
  [
    "a nested item, lifted",
    "- one\n  - two three four\n    - five six\n- end",
    ["- one\n  - two three four\n", "- five six\n- end"],
  ],
  [
    "a row, under its heading",
    "|a|\n|-|\n|one|\n|two|\n|three|\n|four|",
    ["|a|\n|-|\n|one|\n|two|\n|three|\n", "|a|\n|-|\n|four|"],
  ],
])("cuts at %s", (_, markdown, pieces) => {
  expect(splitMarkdown(markdown, raw(30))).toEqual(pieces);
});

test.each([
  ["", "", "```js"],
  ["> ", "> ", "> ```js"],
  ["- - 1. ", "       ", "```js"],
])("reopens a fence that stands behind %j", (marker, indent, opener) => {
  const lines = Array.from({ length: 40 }, (_, line) => `line ${line}`);
  const markdown = `${marker}\`\`\`js\n${[...lines, "```"].map((line) => indent + line).join("\n")}`;
  const pieces = splitMarkdown(markdown, raw(120));
  expect(pieces.length).toBeGreaterThan(2);
  for (const piece of pieces.slice(1)) expect(piece.startsWith(`${opener}\n`)).toBe(true);
  const codeOnly = { ...plainText, text: () => "", quote: (inner: string) => inner };
  expect(pieces.flatMap((piece) => renderMarkdown(piece, codeOnly).trim().split("\n"))).toEqual(lines);
});

test("markup takes no room where the platform counts rendered text", () => {
  const markdown = "**bold** ".repeat(20);
  expect(splitMarkdown(markdown, rendered(100))).toEqual([markdown]);
});

test("a huge heading is not repeated for each of a table's rows", () => {
  const table = `|${"h".repeat(1500)}|b|\n|-|-|\n${"|a|b|\n".repeat(2000)}`;
  expect(splitMarkdown(table, rendered(4096)).length).toBeLessThan(10);
});

test("blank text makes no message", () => {
  expect(splitMarkdown(" \r\n\n", raw(30))).toEqual([]);
});

test.each([">", "> ", "1. ", "- > ", "*_", "**a*", "[a](", "![", "`", "```\n", "> a\nb\n", "|a", "\u0301", "😀"])(
  "%j repeated neither overflows the stack nor stalls",
  (unit) => {
    const markdown = `${unit.repeat(30_000 / unit.length)}\n\nend`;
    const limit = rendered(4096);
    const pieces = splitMarkdown(markdown, limit);
    expect(pieces.length).toBeLessThan(40);
    expect(Math.max(...pieces.map(limit.measure))).toBeLessThanOrEqual(4096);
    expect(pieces.at(-1)).toMatch(/end$/);
  },
);
