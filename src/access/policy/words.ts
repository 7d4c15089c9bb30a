import type { Word, WordPart } from "unbash";
import { UserError } from "../../core/errors.ts";
import { expandTilde, fold, realPath } from "./paths.ts";
import { entriesOf } from "./territory.ts";

const MAX_GLOB_MATCHES = 1000;
// What the parser calls literal text can still be special to some shell, such as zsh's `=ls` and "$=name".
const SPECIAL_UNQUOTED = /[$`{[(]|^=|[=:]~/;
const SPECIAL_IN_QUOTES = /`|\$(?![|) ]|$)/;

/** `"$(cat <<'EOF' … EOF)"`: with its delimiter quoted, this is literal text. */
const QUOTED_HERE_DOCUMENT = /^"\$\(cat << ?(['"])(\w+)\1\n(.*)\n\2\n[ \t]*\)"$/s;
const PLAIN_BRACKETS = /(?<!\\)\([^()'"`\\\n]*\)/g;

/** One word of a command. If it is a glob, the program may get any of `matches` in place of `text`. */
export interface Argument {
  text: string;
  matches: string[];
}

/** Stops the reading of a command that does more than its text shows. */
export function unclear(feature: string): never {
  throw new UserError("invalid", `The command uses ${feature}, so it cannot be checked in advance.`);
}

const withoutEscapes = (text: string) => text.replace(/\\./gs, "_");

function isPlain(part: WordPart): boolean {
  switch (part.type) {
    case "Literal":
      return !SPECIAL_UNQUOTED.test(withoutEscapes(part.text));
    case "SingleQuoted":
      return true;
    case "DoubleQuoted":
      return part.parts.every(
        (inner) => inner.type === "Literal" && !SPECIAL_IN_QUOTES.test(withoutEscapes(inner.text)),
      );
    case "Glob":
      return part.kind !== "bracket";
    default:
      return false;
  }
}

/** Every name that the glob could match under any shell's options, and perhaps more: only its two ends are compared. */
function possibleMatches(glob: string, cwd: string): string[] {
  const folder = glob.slice(0, glob.lastIndexOf("/") + 1);
  if (/[*?]/.test(folder) || glob.includes("**")) unclear("a wildcard across folders");
  const pieces = fold(glob.slice(folder.length)).split(/[*?]/);
  const [start = "", end = ""] = [pieces[0], pieces.at(-1)];
  const names = entriesOf(realPath(folder, cwd)).map((entry) => entry.name);
  const matches = [...names, ...(start === "." ? [".."] : [])]
    .filter((name) => fold(name).startsWith(start) && fold(name).endsWith(end))
    .map((name) => folder + name);
  if (matches.length > MAX_GLOB_MATCHES) unclear(`a wildcard with over ${MAX_GLOB_MATCHES} matches`);
  if (matches.some((match) => match.startsWith("-"))) unclear("a wildcard that could turn into an option");
  return matches;
}

export function isGlob(word: Word): boolean {
  return word.parts?.some((part) => part.type === "Glob") ?? false;
}

function hereDocumentText(word: Word): string | undefined {
  const [, , delimiter = "", body] = QUOTED_HERE_DOCUMENT.exec(word.text) ?? [];
  if (body === undefined || body.split("\n").some((line) => line.startsWith(delimiter))) return undefined;
  // macOS's bash 3.2 finds the end of `$(` by counting brackets, even in a here-document.
  if (body.replace(PLAIN_BRACKETS, "").includes(")")) return undefined;
  return body.replace(/(?<!\n)\n+$/, "");
}

export function readWord(word: Word, cwd: string): Argument {
  const literal = hereDocumentText(word);
  if (literal !== undefined) return { text: literal, matches: [] };
  const parts = word.parts ?? [{ ...word, type: "Literal", text: word.text, value: word.value }];
  if (!parts.every(isPlain)) unclear("a substitution or an expansion");
  if (/^~[^/]/.test(word.text)) unclear("another user's home folder");
  const text = word.text.startsWith("~") ? expandTilde(word.value) : word.value;
  return { text, matches: isGlob(word) ? possibleMatches(text, cwd) : [] };
}
