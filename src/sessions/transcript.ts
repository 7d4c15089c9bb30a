import { digest } from "../core/ids.ts";
import type { HistoryEntry } from "../core/runtime.ts";
import { asData } from "../core/text.ts";
import type { Turn } from "../core/turn.ts";
import { matchAllWords } from "../store/full-text.ts";
import type { Schema, Store } from "../store/store.ts";

export const transcriptSchema: Schema = {
  name: "transcript",
  steps: [
    `CREATE TABLE messages (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      sessionId TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
      turnId TEXT,
      role TEXT NOT NULL,
      author TEXT NOT NULL,
      text TEXT NOT NULL,
      tools TEXT NOT NULL,
      files TEXT NOT NULL,
      attachments TEXT NOT NULL DEFAULT '[]',
      scopeWord TEXT NOT NULL,
      atMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX messages_by_session ON messages (sessionId);

    CREATE VIRTUAL TABLE message_words USING fts5 (
      text, scopeWord, content = messages, content_rowid = id, columnsize = 0,
      tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER index_message AFTER INSERT ON messages BEGIN
      INSERT INTO message_words (rowid, text, scopeWord) VALUES (new.id, new.text, new.scopeWord);
    END;
    CREATE TRIGGER unindex_message AFTER DELETE ON messages BEGIN
      INSERT INTO message_words (message_words, rowid, text, scopeWord) VALUES ('delete', old.id, old.text, old.scopeWord);
    END;
    CREATE TRIGGER reindex_message AFTER UPDATE ON messages BEGIN
      INSERT INTO message_words (message_words, rowid, text, scopeWord) VALUES ('delete', old.id, old.text, old.scopeWord);
      INSERT INTO message_words (rowid, text, scopeWord) VALUES (new.id, new.text, new.scopeWord);
    END`,
  ],
};

/** More than any briefing or model window takes. */
const MAX_HISTORY_MESSAGES = 400;

export interface Message {
  id: number;
  sessionId: string;
  turnId: string | null;
  /** A notice is the gateway's word on a turn that did not finish or, without a turn, on what was sent to the chat. */
  role: "user" | "assistant" | "notice";
  /** The sender's name, or the agent's key. */
  author: string;
  text: string;
  /** What the agent did on the way, one call a line. */
  tools: string;
  /** The files sent with it, as `attachmentList` writes them. */
  attachments: string;
  /** The files that it changed, one a line. */
  files: string;
  atMs: number;
}

export type NewMessage = Pick<Message, "role" | "author" | "text"> &
  Partial<Pick<Message, "turnId" | "attachments" | "tools" | "files" | "atMs">>;

export type SearchHit = Pick<Message, "id" | "sessionId" | "role" | "atMs"> & { snippet: string };

type ListedFile = { id: string; name: string; path?: string };

export function attachmentList(files: ListedFile[] = []): string {
  return JSON.stringify(files.map(({ id, name, path }) => ({ id, name, path })));
}

export function attachmentsOf(message: Message): ListedFile[] {
  return JSON.parse(message.attachments);
}

/** A runtime that is briefed later learns where the files are, and in a group which words were another agent's. */
function annotate(message: Message, { named, reader }: { named: boolean; reader?: string }): Message {
  const paths = attachmentsOf(message).flatMap(({ path }) => (path ? `[File: ${path}]` : []));
  const isPeer = named && reader && message.role === "assistant" && message.author !== reader;
  const speaker = isPeer ? [`[The agent ${message.author} said:]`] : [];
  return { ...message, text: [...speaker, message.text, ...paths].join("\n") };
}

/** The scope as one indexed word: filtering inside the index is hundreds of times faster than a join. */
function scopeWord(scope: string): string {
  return `${digest(scope).slice(0, 20)}0`;
}

function toHistory({ role, author, text, tools, files, turnId }: Message, named: boolean): HistoryEntry {
  if (role === "notice" && turnId === null) return { role: "user", text: asData("another conversation", text) };
  if (role === "user") return { role, text: named ? `${author}: ${text}` : text };
  const said = role === "notice" ? `[${text}]` : text;
  return {
    role: "assistant",
    text: tools ? `[Tools used:\n${tools}]\n${said}` : said,
    ...(files && { files: files.split("\n") }),
  };
}

/** The record of what was said. It is never trimmed. */
export class Transcript {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  add(session: { id: string; scope: string }, message: NewMessage): number {
    const row = { turnId: null, attachments: "[]", tools: "", files: "", atMs: Date.now(), ...message };
    return this.#store.run(
      `INSERT INTO messages (sessionId, turnId, role, author, text, tools, files, attachments, scopeWord, atMs)
       VALUES (@sessionId, @turnId, @role, @author, @text, @tools, @files, @attachments, @scopeWord, @atMs)`,
      { ...row, sessionId: session.id, scopeWord: scopeWord(session.scope) },
    ).id;
  }

  /** The newest messages in the range, oldest first. */
  page(sessionId: string, range: { limit: number; after?: number; before?: number }): Message[] {
    const { limit, after = 0, before = Number.MAX_SAFE_INTEGER } = range;
    const sql = "SELECT * FROM messages WHERE sessionId = ? AND id > ? AND id < ? ORDER BY id DESC LIMIT ?";
    return this.#store.all<Message>(sql, sessionId, after, before, limit).reverse();
  }

  /** What has joined the conversation since this turn's input. */
  since({ sessionId, messageId }: Pick<Turn, "sessionId" | "messageId">): Message[] {
    return messageId === null ? [] : this.page(sessionId, { after: messageId, limit: MAX_HISTORY_MESSAGES });
  }

  last(sessionId: string): Message | undefined {
    return this.page(sessionId, { limit: 1 })[0];
  }

  /** What a runtime missed between two messages. `named` says who spoke, for groups. */
  history(
    sessionId: string,
    range: { after: number; before: number; named: boolean; reader?: string },
  ): HistoryEntry[] {
    const messages = this.page(sessionId, { ...range, limit: MAX_HISTORY_MESSAGES });
    return messages.map((message) => toHistory(annotate(message, range), range.named));
  }

  /** The newest messages that hold all the words. Without `scopes`, anyone's. */
  search(words: string, scopes: string[] | undefined, limit: number, snippetWords = 16): SearchHit[] {
    const terms = matchAllWords(words);
    if (!terms || scopes?.length === 0) return [];
    const within = scopes ? ` AND scopeWord : (${scopes.map(scopeWord).join(" OR ")})` : "";
    return this.#store.all(
      `SELECT id, sessionId, role, atMs, snippet(message_words, 0, '', '', '…', ?) AS snippet
       FROM message_words JOIN messages ON id = message_words.rowid
       WHERE message_words MATCH ? ORDER BY message_words.rowid DESC LIMIT ?`,
      snippetWords,
      `text : (${terms})${within}`,
      limit,
    );
  }

  /** Call it before the sessions themselves move. */
  moveScope(from: string, to: string): void {
    const sql = "UPDATE messages SET scopeWord = ? WHERE sessionId IN (SELECT id FROM sessions WHERE scope = ?)";
    this.#store.run(sql, scopeWord(to), from);
  }
}
