// GitLab shows Markdown as it is, but acts on some of it with the bot's rights. This leaves it nothing to act on.
import type { Token } from "marked";
import { known, lex, lexBlocks } from "../markdown/lex.ts";

const ACTIVE_PARTS = {
  alreadyEscaped: /\\[\\<&!\]]/,
  quickAction: /^\//,
  mention: /(?<![a-z\d])@(?=\S)/,
  entity: /&(?=#|commat)/,
  html: /<(?=[a-z/!?])(?!https?:\/\/[\w./-]+>)/,
  image: /!(?=\[)/,
  linkDefinition: /\](?=:)/,
  quoteFence: />(?=>>)(?<=^ *>)/,
};
const SOURCES = Object.values(ACTIVE_PARTS).map(({ source }) => source);
const ACTIVE = new RegExp(SOURCES.join("|"), "gim");
const TAGGED = /\uE000(\d+)\uE001/g;
const TABLE_RULE = /^[\s>|:-]*\|[\s|:-]*$/;
const WORD_JOINER = "\u2060";

/** A fence's own indentation is taken off its lines again, so this keeps `/` from the margin and the code exact. */
function indentFences(markdown: string): string {
  let indented = "";
  let from = 0;
  for (const { type, raw } of lexBlocks(markdown)) {
    const start = markdown.indexOf(raw, from);
    if (start === -1) continue;
    const shifts = type === "code" && /^\//m.test(raw);
    indented += markdown.slice(from, start) + (shifts ? raw.replace(/(^|\n)(?=.)/g, "$1 ") : raw);
    from = start + raw.length;
  }
  return indented + markdown.slice(from);
}

/** Whether GitLab may find maths, a table or a new block here, and so pair the backticks differently. */
function isDoubtful(raw: string, inner: Token[] = []): boolean {
  const hasStray = inner.some((token) => token.type === "text" && /[$`]/.test(token.raw));
  const spansLines = inner.some((token) => token.raw.includes("`") && token.raw.includes("\n"));
  return hasStray || spansLines || raw.split("\n").some((line) => line.length < 1000 && TABLE_RULE.test(line));
}

function* codeIn(tokens: Token[] | undefined, isSure: boolean): Generator<{ text: string; isSure: boolean }> {
  for (const token of known(tokens)) {
    if (token.type === "code" || token.type === "codespan") yield { text: token.text, isSure };
    else if (token.type === "list") yield* codeIn(token.items, isSure);
    else if (token.type === "list_item" || token.type === "blockquote") yield* codeIn(token.tokens, isSure);
    else if (token.type === "table")
      yield* codeIn(
        [token.header, ...token.rows].flat().flatMap((cell) => cell.tokens),
        isSure,
      );
    else if ("tokens" in token) yield* codeIn(token.tokens, isSure && !isDoubtful(token.raw, token.tokens));
  }
}

/** Tokens have no positions, so each active character is tagged with its own and looked for in the code. */
function offsetsInCode(text: string): Map<number, { isSure: boolean }> {
  const tagged = text.replace(/\uE000/g, "\uE002").replace(ACTIVE, (found, offset) => `\uE000${offset}\uE001${found}`);
  const offsets = new Map<number, { isSure: boolean }>();
  for (const code of codeIn(lex(tagged), true)) {
    for (const [, offset] of code.text.matchAll(TAGGED)) offsets.set(Number(offset), code);
  }
  return offsets;
}

export function defuse(markdown: string): string {
  const clean = markdown.replace(/\r\n?/g, "\n").replaceAll("\0", "").trim().toWellFormed();
  // The empty line keeps a leading rule from opening front matter.
  const text = indentFences(clean).replace(/^(?=---|\+\+\+|;;;)/, `${WORD_JOINER}\n\n`);
  const inCode = offsetsInCode(text);
  const defused = text.replace(ACTIVE, (found, offset: number) => {
    const code = inCode.get(offset);
    if (found === "/") return code ? " /" : "\\/";
    if (found.length > 1 || code?.isSure) return found;
    // Unseen, whether or not GitLab takes this for code.
    if (code) return found + WORD_JOINER;
    if (found !== "@") return `\\${found}`;
    return /https?:\/\/[\w./-]+\/$/.test(text.slice(Math.max(0, offset - 200), offset)) ? "%40" : `@${WORD_JOINER}`;
  });
  // GitLab trims a note, which would undo the indentation of a fence that comes first.
  return defused.startsWith(" ") ? `${WORD_JOINER}\n${defused}` : defused;
}
