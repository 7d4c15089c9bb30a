import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { linesOf } from "./lines.ts";

test("a line ends only at a line feed, however its bytes arrive", async () => {
  const bytes = [...Buffer.from("a\u2028b\u2029é\n\nlast")].map((byte) => Buffer.of(byte));
  const lines = [];
  for await (const line of linesOf(Readable.from(bytes, { objectMode: false }))) lines.push(line);
  expect(lines).toEqual(["a\u2028b\u2029é", "", "last"]);
});
