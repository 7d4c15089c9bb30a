import fc from "fast-check";
import { expect, test } from "vitest";
import { ThinkingFilter } from "./thinking.ts";

test.each([
  ["\n\n<think>plan</think>\n\n\nHello\n", "\n\nHello\n"],
  ["\n\n<think>only a plan</think>\n", ""],
  ["    indented <think>x</think>", "    indented <think>x</think>"],
  [" <thin", " <thin"],
])("%j shows as %j wherever it is cut, in each reply of a turn", (text, expected) => {
  const filter = new ThinkingFilter();
  const property = fc.property(fc.array(fc.nat(text.length)), (cuts) => {
    const edges = [0, ...cuts.sort((a, b) => a - b)];
    const pieces = edges.map((edge, index) => filter.add(text.slice(edge, edges[index + 1])));
    expect(pieces.join("") + filter.end()).toBe(expected);
  });
  fc.assert(property, { seed: 1 });
});
