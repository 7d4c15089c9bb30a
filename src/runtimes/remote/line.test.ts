import fc from "fast-check";
import { expect, test } from "vitest";
import { Line } from "./line.ts";

test("each call is handled once and in order, however its pieces are cut, repeated and shuffled", async () => {
  const values = fc.array(fc.string({ unit: "grapheme", maxLength: 30 }), { minLength: 1, maxLength: 6 });
  const picks = fc.infiniteStream(fc.nat());
  const property = fc.asyncProperty(values, fc.integer({ min: 3, max: 60 }), picks, async (values, maxBytes, picks) => {
    const pieces = [];
    const carrier = { log: console, maxBytes: () => maxBytes, onEnd() {} };
    const sender = new Line({ ...carrier, post: async (piece) => void pieces.push(piece) });
    for (const value of values) {
      sender.tell("take", value);
      // Some share a text with the next, and some go alone.
      if (picks.next().value % 2) await new Promise(setImmediate);
    }
    await new Promise(setImmediate);
    expect(pieces.every(({ bytes }) => bytes.length <= maxBytes)).toBe(true);

    const taken = [];
    const receiver = new Line({ ...carrier, post: async () => {} });
    receiver.methods = { take: (value) => taken.push(value) };
    const mail = [...pieces, ...pieces];
    while (mail.length > 0) receiver.receive(mail.splice(picks.next().value % mail.length, 1)[0]);
    expect(taken).toEqual(values);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
