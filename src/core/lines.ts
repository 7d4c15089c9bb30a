import type { Readable } from "node:stream";

/** Splits at line feeds only. Newer versions of `readline` also split at U+2028 and U+2029, which JSON leaves unescaped. */
export async function* linesOf(stream: Readable): AsyncGenerator<string, void> {
  let unfinished = "";
  for await (const piece of stream.setEncoding("utf8")) {
    const lines = (piece as string).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  if (unfinished) yield unfinished;
}
