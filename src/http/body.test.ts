import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../core/errors.ts";
import { parseJson } from "./body.ts";

const parse = (text: string) => parseJson(Buffer.from(text));
const tricky = fc.string({ unit: fc.constantFrom(...'[]{},"\\aé\n') });

test("only real nesting counts, whatever strings hold", () => {
  const property = fc.property(tricky, fc.integer({ min: 60, max: 68 }), (text, depth) => {
    let value: unknown = text;
    for (let level = 0; level < depth; level++) value = level % 2 ? [text, value] : { [text]: value };
    if (depth <= 64) expect(parse(`\uFEFF${JSON.stringify(value)}\r\n`)).toEqual(value);
    else expect(() => parse(JSON.stringify(value))).toThrow("64 levels");
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("any other text is read as JSON.parse reads it, or refused by name", () => {
  const property = fc.property(fc.oneof(tricky, fc.json()), (text) => {
    let expected: unknown;
    try {
      expected = JSON.parse(text.trim() || "{}");
    } catch {
      expect(() => parse(text)).toThrow(UserError);
      return;
    }
    expect(parse(text)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
