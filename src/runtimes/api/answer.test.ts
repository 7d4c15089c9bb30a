import fc from "fast-check";
import { expect, test } from "vitest";
import { Answer } from "./answer.ts";

test.each([
  ["<think>plan</think>\n\nHello\n\n  there\n", "Hello\n\n  there"],
  ["\n<thinking>a <b></thinking><think>c</think> Hi", "Hi"],
  ["<think>never closed", ""],
  ["Write `<think>x</think>` so", "Write `<think>x</think>` so"],
  ["<thin", "<thin"],
  ["<table>", "<table>"],
])("%j reads as %j wherever it is split", (text, expected) => {
  const property = fc.property(fc.array(fc.nat(text.length)), (cuts) => {
    const edges = [0, ...cuts.sort((a, b) => a - b)];
    const answer = new Answer();
    const pieces = edges.map((edge, index) => answer.add(text.slice(edge, edges[index + 1])));
    expect(pieces.join("") + answer.endCall()).toBe(expected);
  });
  fc.assert(property, { seed: 1 });
});
