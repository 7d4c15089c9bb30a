import { realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stripVTControlCharacters, styleText } from "node:util";

/** Without anything that a terminal would obey: an agent's text could otherwise redraw the screen or set the clipboard. */
function inert(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, "");
}

/** A pipe gets the text exactly. */
export function write(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(stream.isTTY ? inert(text) : text);
}

export function print(text: string): void {
  write(text.endsWith("\n") ? text : `${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** A line for the person, kept out of what a script reads. */
export function note(text: string, style?: "dim" | "bold" | "red"): void {
  const plain = inert(text);
  const isColoured = style && process.stderr.isTTY && process.stderr.hasColors();
  process.stderr.write(`${isColoured ? styleText(style, plain, { validateStream: false }) : plain}\n`);
}

export function formatTable(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  return rows.map((row) => pad(row).join("  ").trimEnd()).join("\n");
}

type Cell = string | undefined;

/** One line for each item, whatever line breaks its text has. */
export function printList<Item>(items: Item[], json: boolean | undefined, cells: (item: Item) => Cell[]): void {
  if (json) printJson(items);
  else if (items.length === 0) note("There are none.");
  else print(formatTable(items.map((item) => cells(item).map((cell = "") => cell.replace(/\s+/g, " ")))));
}

export function shellWord(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** How to run this program again: by its name if that is on the PATH, as it is not in a clone. */
export function programName(): string {
  const script = realpathSync(process.argv[1] ?? "");
  const leadsHere = (folder: string) => {
    try {
      return realpathSync(join(folder, "trunkline")) === script;
    } catch {
      return false;
    }
  };
  // npm and npx add these folders for one run only.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  return folders.some(leadsHere) ? "trunkline" : `node ${shellWord(script)}`;
}
