import { getDefaults, Lexer, type MarkedToken, type Token, Tokenizer, type Tokens } from "marked";

/** Markup nested deeper than this stays text, which bounds the stack and the time. */
const MAX_DEPTH = 8;
/** So does a table past these. A wide one is rendered with its heading repeated for each row. */
const MAX_COLUMNS = 32;
const MAX_TABLE_GROWTH = 10;

function countCells(row: string): number {
  const withoutEscapes = row.trim().replace(/\\./g, "x");
  return withoutEscapes.replace(/^\||\|$/g, "").split("|").length;
}

/** Leaves as text whatever Markdown would hide from the reader. */
class ChatTokenizer extends Tokenizer {
  #depth = 0;

  override html = () => undefined;
  override tag = () => undefined;
  // A link's definition can land in another message than its use.
  override def = () => undefined;

  /** An address with escapes in it is read as ordinary text, where they take effect. */
  override url(source: string): Tokens.Link | undefined {
    const link = super.url(source);
    return link?.raw.includes("\\") ? undefined : link;
  }

  override table(source: string): Tokens.Table | undefined {
    const [heading = ""] = source.split("\n", 1);
    const table = countCells(heading) <= MAX_COLUMNS ? super.table(source) : undefined;
    if (!table) return undefined;
    const dropsCells = table.raw.split("\n").some((row) => countCells(row) > table.header.length);
    const balloons = heading.length * table.rows.length > MAX_TABLE_GROWTH * table.raw.length;
    return dropsCells || balloons ? undefined : table;
  }

  override blockquote(source: string) {
    return this.#nested(() => super.blockquote(source));
  }

  override list(source: string) {
    return this.#nested(() => super.list(source));
  }

  override link(source: string) {
    return this.#nested(() => super.link(source));
  }

  override emStrong(...args: Parameters<Tokenizer["emStrong"]>) {
    return this.#nested(() => super.emStrong(...args));
  }

  override del(...args: Parameters<Tokenizer["del"]>) {
    // A single tilde is a home folder or "about".
    return args[0].startsWith("~~") ? this.#nested(() => super.del(...args)) : undefined;
  }

  #nested<T>(read: () => T): T | undefined {
    if (this.#depth >= MAX_DEPTH) return undefined;
    this.#depth++;
    const token = read();
    this.#depth--;
    return token;
  }
}

function createLexer(): Lexer {
  return new Lexer({ ...getDefaults(), tokenizer: new ChatTokenizer() });
}

/** We use no extensions, so every token is one of marked's own. */
export function known(tokens: Token[] = []): MarkedToken[] {
  return tokens as MarkedToken[];
}

export function lex(markdown: string): MarkedToken[] {
  return known(createLexer().lex(markdown));
}

/** The structure only: the text inside each block is left unread. */
export function lexBlocks(markdown: string): MarkedToken[] {
  return known(createLexer().blockTokens(markdown));
}

export function lexInline(line: string): MarkedToken[] {
  return known(createLexer().inlineTokens(line));
}
