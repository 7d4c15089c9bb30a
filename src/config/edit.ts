import { applyEdits, type Edit, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import { messageOf, UserError } from "../core/errors.ts";
import { writeFileAtomically } from "../core/files.ts";
import type { Home } from "./home.ts";
import { loadConfig, parseJsonc } from "./load.ts";
import type { KeyPath } from "./problems.ts";
import { readSettingsFile, requireReadableSize } from "./settings-file.ts";

/** An undefined value removes the key. An index of -1 appends to a list. */
export interface ConfigChange {
  path: KeyPath;
  value: unknown;
}

/** Sets each of these keys that has a value, and leaves the others as they are. */
export function changesUnder(path: KeyPath, values: object): ConfigChange[] {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => ({ path: [...path, key], value }));
}

/** The stem itself, or else `stem-2`, `stem-3` and so on. */
export function unusedName(stem: string, isUsed: (name: string) => boolean): string {
  let name = stem;
  for (let suffix = 2; isUsed(name); suffix++) name = `${stem}-${suffix}`;
  return name;
}

const SPACE_AND_COMMENTS = /^(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*/;

const endOf = (node: Node) => node.offset + node.length;
const lineStart = (text: string, offset: number) => text.lastIndexOf("\n", offset - 1) + 1;
const startsLine = (text: string, offset: number) => text.slice(lineStart(text, offset), offset).trim() === "";

function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const offset = endOf(node) + (SPACE_AND_COMMENTS.exec(text.slice(endOf(node)))?.[0].length ?? 0);
  return text[offset] === "," ? offset : undefined;
}

/** The library's own removal takes the neighbours' comments along. */
function removal(text: string, node: Node): Edit[] {
  const entry = node.parent?.type === "property" ? node.parent : node;
  const siblings = entry.parent?.children ?? [];
  const comma = commaAfter(text, entry) ?? commaAfter(text, siblings[siblings.indexOf(entry) - 1]);
  const restOfLine = startsLine(text, entry.offset) ? /^,?[ \t]*\r?\n/.exec(text.slice(endOf(entry)))?.[0] : undefined;
  const offset = restOfLine ? lineStart(text, entry.offset) : entry.offset;
  const edits = [{ offset, length: endOf(entry) + (restOfLine?.length ?? 0) - offset, content: "" }];
  if (comma !== undefined && !restOfLine?.startsWith(",")) edits.push({ offset: comma, length: 1, content: "" });
  return edits;
}

/** Adds whole lines before the closing bracket, where the library would come between an entry and its comment. */
function addition(text: string, tree: Node, { path, value }: ConfigChange, indent: string): Edit[] | undefined {
  const depth = path.findIndex((_, index) => !findNodeAtLocation(tree, path.slice(0, index + 1)));
  const parent = findNodeAtLocation(tree, path.slice(0, depth));
  const key = path[depth];
  if (parent?.type !== (key === -1 ? "array" : "object") || !startsLine(text, endOf(parent) - 1)) return undefined;

  const wrap = (inner: unknown, name: string | number) => (typeof name === "number" ? [inner] : { [name]: inner });
  const json = JSON.stringify(path.slice(depth + 1).reduceRight(wrap, value), null, indent);
  const offset = lineStart(text, endOf(parent) - 1);
  const margin = text.slice(offset, endOf(parent) - 1) + indent;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = (key === -1 ? json : `${JSON.stringify(key)}: ${json}`).split("\n");
  const edits = [{ offset, length: 0, content: lines.map((line) => margin + line + newline).join("") }];
  const last = parent.children?.at(-1);
  if (last && commaAfter(text, last) === undefined) edits.push({ offset: endOf(last), length: 0, content: "," });
  return edits;
}

function editsFor(text: string, change: ConfigChange): Edit[] {
  const { path, value } = change;
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const node = tree && findNodeAtLocation(tree, path);
  if (value === undefined) return node ? removal(text, node) : [];
  // The library's formatting rewrites the whole line, so it is only for text that is new.
  if (node && typeof value !== "object")
    return [{ offset: node.offset, length: node.length, content: JSON.stringify(value) }];
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const added = tree && !node ? addition(text, tree, change, indent) : undefined;
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
  return added ?? modify(text, path, value, { formattingOptions });
}

/** Edits the file's text, so comments and `${VAR}` references stay. An invalid result throws and is not saved. */
export function editConfig(home: Home, changes: ConfigChange[]): void {
  let text = readSettingsFile(home.config) ?? "{}\n";
  // An edit among broken brackets could land anywhere, and the error would name a line of a file that was never saved.
  parseJsonc(home, text);
  for (const change of changes) text = applyEdits(text, editsFor(text, change));
  try {
    loadConfig(home, text);
  } catch (error) {
    // Its line numbers are those of a text that nobody will see.
    const problems = messageOf(error).replace(/^.*?, line \d+: /gm, "");
    throw new UserError("invalid", `Nothing was changed, since the config would not load. ${problems}`);
  }
  requireReadableSize(home.config, Buffer.byteLength(text));
  writeFileAtomically(home.config, text);
}
