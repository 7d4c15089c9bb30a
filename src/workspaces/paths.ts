import { entryAt } from "../access/policy/paths.ts";
import { inlineCode } from "../core/markdown.ts";
import { clipStart } from "../core/text.ts";

/** `a/b/c` gives `a/b` and `a`. */
export function parentsOf(path: string): string[] {
  const names = path.split("/");
  return names.slice(1).map((_name, index) => names.slice(0, -1 - index).join("/"));
}

/** Differs whenever the entry has been written, replaced or removed. A link is not followed. */
export function stampOf(path: string): string {
  const entry = entryAt(path);
  return entry ? `${entry.size}:${entry.ctimeMs}` : "";
}

/** File names for a message, as Markdown. */
export function listPaths(paths: string[], max = 20): string {
  const shown = paths.slice(0, max).map((path) => inlineCode(clipStart(path, 120)));
  return shown.join(", ") + (paths.length > max ? ` and ${paths.length - max} more` : "");
}
