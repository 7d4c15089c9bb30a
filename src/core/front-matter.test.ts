import fc from "fast-check";
import { expect, test } from "vitest";
import { formatMarkdown, parseMarkdown } from "./front-matter.ts";

test("fields and body come back as they were written, with any line ending", () => {
  const piece = fc.constantFrom("a", " ", "\n", "---", ": ", "#", "- ", "*x", "&x", "no", "4.10", '"', "'", "é😀", "|");
  const text = fc.string({ unit: piece, minLength: 1 });
  const fields = fc.dictionary(fc.stringMatching(/^[a-z]{1,6}$/), fc.oneof(text, fc.array(text, { minLength: 1 })));
  const property = fc.property(fields, text, fc.constantFrom("\n", "\r\n"), (written, body, lineEnd) => {
    const file = `\uFEFF${formatMarkdown(written, body).replaceAll("\n", lineEnd)}`;
    expect(parseMarkdown(file)).toEqual({ fields: written, body: body.trim(), isBroken: false });
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test.each([
  ["is never closed", "---\naccess: private\n\nThe body."],
  ["is no mapping", "---\naccess:private\n---\nThe body."],
  ["repeats a long value by aliases", `---\na: &x ${"y".repeat(9000)}\ntags: [${"*x,".repeat(3000)}]\n---\nThe body.`],
])("front matter that %s counts as broken, and stays in the body", (_, text) => {
  expect(parseMarkdown(text)).toEqual({ fields: {}, body: text, isBroken: true });
});
