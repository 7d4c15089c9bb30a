import { createReadStream, statSync } from "node:fs";
import { buffer as readBuffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { locateHome } from "../../config/home.ts";
import { loadPrettifier } from "../../gateway/logger.ts";
import { note } from "../output.ts";

const POLL_MS = 200;
/** As JSON writes one. Errors quote other programs and people, whose text the terminal must not obey. */
const CONTROL_CHARACTER = /\\u00[01][\da-f]/g;

/** Each call gives the whole lines that are new. It starts over when the file has been rotated. */
function lineReader(path: string): () => Promise<string[]> {
  let inode = 0;
  let start = 0;
  return async () => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    if (stats.ino !== inode || stats.size < start) start = 0;
    inode = stats.ino;
    if (stats.size === start) return [];
    const bytes = await readBuffer(createReadStream(path, { start }));
    const length = bytes.lastIndexOf("\n") + 1;
    start += length;
    return bytes.toString("utf8", 0, length).split("\n").slice(0, -1);
  };
}

export async function logs(options: { follow?: boolean; lines: number; json?: boolean }): Promise<void> {
  const { log } = locateHome();
  const prettify = options.json ? undefined : await loadPrettifier("yyyy-mm-dd HH:MM:ss");
  const format = (line: string) => prettify?.(line.replace(CONTROL_CHARACTER, "\\ufffd")) ?? `${line}\n`;
  const show = (lines: string[]) => lines.length > 0 && process.stdout.write(lines.map(format).join(""));
  const readNew = lineReader(log);
  const earlier = await readNew();
  if (earlier.length === 0) note(`${log} has no lines yet.`);
  show(earlier.slice(Math.max(0, earlier.length - options.lines)));
  // Nobody is left to follow it once a pipe has closed.
  process.stdout.once("error", () => process.exit());
  while (options.follow) {
    await sleep(POLL_MS);
    show(await readNew());
  }
}
