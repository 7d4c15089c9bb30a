import fc from "fast-check";
import { expect, it } from "vitest";
import { contextSchema } from "../config/schema/knowledge.ts";
import { estimateTokens } from "../core/text.ts";
import { cutCleanly, fitLayers } from "./budget.ts";

it("cuts at the coarsest boundary that keeps half of what fits", () => {
  expect(cutCleanly("One is here. Two is there. Three is not.", 32)).toBe("One is here. Two is there. …");
  expect(cutCleanly("old line\nmiddle line\nnewest line", 28, true)).toBe("…\nmiddle line\nnewest line");
});

it("takes from the last layers first", () => {
  const layers = ["peers", "history", "wiki"].map((name) => ({ name, text: "word ".repeat(80) }));
  const fitted = fitLayers(layers, contextSchema.parse({ totalTokens: 150 }));
  expect(fitted.map(({ text }) => estimateTokens(text))).toEqual([100, 49, 0]);
});

it("keeps every budget, whole characters and closed data tags", () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "😀", "</data>"), maxLength: 500, size: "max" });
  const holds = (history, wiki, totalTokens) => {
    const layers = [
      { name: "history", text: history, source: "a group", keepsEnd: true },
      { name: "wiki", text: wiki, source: "the wiki" },
    ];
    const texts = fitLayers(layers, contextSchema.parse({ totalTokens, layers: { history: 50 } })).map(
      ({ text }) => text,
    );
    expect(estimateTokens(texts[0])).toBeLessThanOrEqual(50);
    expect(estimateTokens(texts.join(""))).toBeLessThanOrEqual(totalTokens);
    for (const one of texts.filter(Boolean))
      expect([one.isWellFormed(), one.split("</data>").at(1)]).toEqual([true, ""]);
  };
  fc.assert(fc.property(text, text, fc.nat(200), holds), { seed: 1 });
});
