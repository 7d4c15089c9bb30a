import { clip } from "../../core/text.ts";

const MAX_CHARS = 12_000;
const MAX_VALUE_CHARS = 4000;
const MAX_DEPTH = 10;
const MAX_FRAMES = 10;
/** Links for programs, and what should reach neither a model nor a chat. */
const LEFT_OUT =
  /^(?!html_url|web_url).+_url$|^(node_id|_links|cookies|headers|vars)$|(secret|token|password|authorization|api_?key)$/i;

const keysOf = (value: object) => (Array.isArray(value) ? value.keys() : Object.keys(value));

function* linesOf(value: unknown, path: string[]): Generator<string> {
  if (value === null || value === undefined || value === "") return;
  const label = path.length > 0 ? `${clip(path.join("."), 200)}: ` : "";
  if (typeof value !== "object") return yield label + clip(String(value), label ? MAX_VALUE_CHARS : MAX_CHARS);
  if (path.length >= MAX_DEPTH) return yield `${label}…`;
  // A stack trace ends where the error happened.
  const isTrace = path.at(-1) === "frames" && Array.isArray(value);
  // Not `Object.entries`, which would copy the whole of a huge list for the few lines that are read.
  const keys = isTrace ? [...value.keys()].slice(-MAX_FRAMES).reverse() : keysOf(value);
  for (const key of keys) {
    if (!LEFT_OUT.test(String(key))) yield* linesOf(Reflect.get(value, key), [...path, String(key)]);
  }
}

/** A payload of any size and shape as `path: value` lines of bounded length. */
export function summarise(payload: unknown): string {
  let summary = "";
  for (const line of linesOf(payload, [])) {
    summary += `${line}\n`;
    if (summary.length > MAX_CHARS) return `${clip(summary, MAX_CHARS)}\n(The rest is left out.)`;
  }
  return summary.trimEnd();
}
