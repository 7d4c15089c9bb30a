import { applyEdits, findNodeAtLocation, modify, parseTree } from "jsonc-parser";
import { readTextFile, writeFileAtomically } from "../core/files.ts";
import type { Home } from "./home.ts";
import { loadConfig } from "./load.ts";
import type { KeyPath } from "./problems.ts";

/** An undefined value removes the key. An index of -1 appends to a list. */
export interface ConfigChange {
  path: KeyPath;
  value: unknown;
}

function applyChange(text: string, { path, value }: ConfigChange): string {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const replacesValue = value !== undefined && typeof value !== "object" && tree && findNodeAtLocation(tree, path);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  // Formatting rewrites the whole line, so it is only for text that is new.
  const formattingOptions = replacesValue ? undefined : { insertSpaces: indent[0] === " ", tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** Edits the file's text, so comments and `${VAR}` references stay. An invalid result throws and is not saved. */
export function editConfig(home: Home, changes: ConfigChange[]): void {
  const text = changes.reduce(applyChange, readTextFile(home.config) ?? "{}\n");
  loadConfig(home, text);
  writeFileAtomically(home.config, text);
}
