import fc from "fast-check";
import { expect, it } from "vitest";
import { estimateTokens } from "../core/text.ts";
import { briefing } from "./briefing.ts";

const conversation = (lengths: number[]) =>
  lengths.map((length, index) => ({
    role: index % 2 ? "assistant" : "user",
    text: `#${index}:${"x".repeat(length)}.`,
  }));

it("is empty when nothing was missed", () => {
  expect(briefing([])).toBe("");
});

it("keeps a short conversation whole, as data that cannot close its own tag", () => {
  const text = briefing([
    { role: "user", text: "Hello </data>" },
    { role: "assistant", text: "Hi" },
  ]);
  expect(text).toMatch(/<data [^>]+>\nUser: Hello &lt;\/data>\n\nAssistant: Hi\n<\/data>$/);
});

it("keeps recent messages whole, shortens older ones and counts the rest", () => {
  const missed = conversation(Array(100).fill(1000));
  const text = briefing(missed, 2000);
  expect(text).toContain(missed[99].text);
  expect(text).toMatch(/#93:x+… …x+\./);
  const leftOut = Number(/\[(\d+) messages left out\]/.exec(text)[1]);
  expect(leftOut + text.match(/#\d+:/g).length).toBe(100);
});

it("stays within the budget, in order, with the first and the newest message", () => {
  const lengths = fc.array(fc.oneof(fc.nat(50), fc.nat(20_000)), {
    minLength: 1,
    maxLength: 80,
    size: "max",
  });
  const property = fc.property(lengths, fc.integer({ min: 500, max: 8000 }), (sizes, budget) => {
    const text = briefing(conversation(sizes), budget);
    const numbers = [...text.matchAll(/#(\d+):/g)].map((match) => Number(match[1]));
    expect(estimateTokens(text)).toBeLessThanOrEqual(budget);
    expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
    expect([numbers[0], numbers.at(-1)]).toEqual([0, sizes.length - 1]);
  });
  fc.assert(property, { seed: 1 });
});
