import { join } from "node:path";
import type { Fields } from "../core/front-matter.ts";
import { digest } from "../core/ids.ts";
import { matchAllWords } from "../store/full-text.ts";
import type { Schema, Store } from "../store/store.ts";

export const noteSchema: Schema = {
  name: "notes",
  steps: [
    `CREATE TABLE notes (
      number INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      kind TEXT NOT NULL,
      scope TEXT NOT NULL,
      root TEXT NOT NULL,
      file TEXT NOT NULL,
      stamp TEXT NOT NULL,
      version TEXT NOT NULL,
      updatedAtMs INTEGER NOT NULL,
      labels TEXT NOT NULL,
      title TEXT NOT NULL,
      keywords TEXT NOT NULL,
      fields TEXT NOT NULL,
      body TEXT NOT NULL
    ) STRICT;
    CREATE INDEX notes_by_root ON notes (root, file, stamp);

    CREATE VIRTUAL TABLE note_words USING fts5 (
      title, keywords, body, labels, content = notes, content_rowid = number, columnsize = 0,
      tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER index_note AFTER INSERT ON notes BEGIN
      INSERT INTO note_words (rowid, title, keywords, body, labels)
      VALUES (new.number, new.title, new.keywords, new.body, new.labels);
    END;
    CREATE TRIGGER unindex_note AFTER DELETE ON notes BEGIN
      INSERT INTO note_words (note_words, rowid, title, keywords, body, labels)
      VALUES ('delete', old.number, old.title, old.keywords, old.body, old.labels);
    END`,
  ],
};

export type NoteKind = "wiki" | "brain" | "memory";

/** One Markdown file: a wiki article, an entry of the second brain, or a page of a workspace's `memory/`. */
export interface Note {
  id: string;
  kind: NoteKind;
  scope: string;
  root: string;
  file: string;
  stamp: string;
  version: string;
  updatedAtMs: number;
  /** Who may read it, as `labelsFor` writes them. */
  labels: string;
  title: string;
  keywords: string;
  fields: Fields;
  body: string;
}

/** The audiences that a reader belongs to: scopes, `agent:<key>` and `everyone`. Undefined for all. */
export type Audiences = string[] | undefined;

export interface NoteQuery {
  kinds: NoteKind[];
  audiences: Audiences;
  words?: string;
  /** All of these tags or categories. */
  facets?: string[];
  limit: number;
  offset?: number;
}

type Row = Omit<Note, "fields"> & { fields: string };

/** A word in more notes than this says nothing about which of them is meant. */
const MAX_NOTES_PER_WORD = 300;
/** A page of whole notes could take hundreds of megabytes. */
const LISTED_COLUMNS = `id, kind, scope, root, file, stamp, version, updatedAtMs, labels, title, keywords, fields,
  substr(body, 1, 4000) AS body`;
const TEXT = "{title keywords body}";

/** One indexed word each: filtering inside the index is far faster than a join. */
const label = (name: string) => `${digest(name).slice(0, 20)}0`;
const anyLabel = (names: string[]) => `labels : (${names.map(label).join(" OR ")})`;
const facetName = (facet: string) => `facet ${facet.toLowerCase()}`;
const fromRow = (row: Row): Note => ({ ...row, fields: JSON.parse(row.fields) });

export const noteId = (root: string, file: string) => digest(join(root, file)).slice(0, 16);

export function labelsFor(kind: NoteKind, audiences: string[], facets: string[]): string {
  return [kind, ...audiences.map((audience) => `${kind} ${audience}`), ...facets.map(facetName)].map(label).join(" ");
}

function namesFor(kinds: NoteKind[], audiences: Audiences): string[] {
  return audiences ? kinds.flatMap((kind) => audiences.map((audience) => `${kind} ${audience}`)) : kinds;
}

export function isReadable(note: Note, audiences: Audiences): boolean {
  return namesFor([note.kind], audiences).some((name) => note.labels.includes(label(name)));
}

/** A cache of the files, which can always be built again, so none of its commits waits for the disk. */
export class NoteIndex {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  update(root: string, removedFiles: string[], notes: Note[]): void {
    if (removedFiles.length + notes.length === 0) return;
    this.#store.relaxed(() => {
      for (const file of [...removedFiles, ...notes.map((note) => note.file)]) {
        this.#store.run("DELETE FROM notes WHERE id = ?", noteId(root, file));
      }
      for (const note of notes) {
        this.#store.run(
          `INSERT INTO notes (id, kind, scope, root, file, stamp, version, updatedAtMs, labels, title, keywords, fields, body)
           VALUES (@id, @kind, @scope, @root, @file, @stamp, @version, @updatedAtMs, @labels, @title, @keywords, @fields, @body)`,
          { ...note, fields: JSON.stringify(note.fields) },
        );
      }
    });
  }

  get(id: string): Note | undefined {
    const row = this.#store.get<Row>("SELECT * FROM notes WHERE id = ?", id);
    return row && fromRow(row);
  }

  keepOnly(roots: string[]): void {
    const known = this.#store.all<Pick<Note, "root">>("SELECT DISTINCT root FROM notes");
    for (const { root } of known.filter(({ root }) => !roots.includes(root))) {
      this.#store.relaxed(() => this.#store.run("DELETE FROM notes WHERE root = ?", root));
    }
  }

  stampsIn(root: string): Map<string, string> {
    const rows = this.#store.all<Pick<Note, "file" | "stamp">>("SELECT file, stamp FROM notes WHERE root = ?", root);
    return new Map(rows.map(({ file, stamp }) => [file, stamp]));
  }

  countIn(root: string): number {
    return this.#store.get<{ count: number }>("SELECT count(*) AS count FROM notes WHERE root = ?", root)?.count ?? 0;
  }

  titlesIn(root: string): Pick<Note, "file" | "title">[] {
    return this.#store.all("SELECT file, title FROM notes WHERE root = ? ORDER BY file", root);
  }

  /** Those that hold all the words, the most recently indexed first. A long body is cut short. */
  search({ kinds, audiences, words = "", facets = [], limit, offset = 0 }: NoteQuery): Note[] {
    const terms = matchAllWords(words);
    if (words.trim() && !terms) return [];
    const conditions = [
      anyLabel(namesFor(kinds, audiences)),
      ...facets.map((facet) => anyLabel([facetName(facet)])),
      ...(terms ? [`${TEXT} : (${terms})`] : []),
    ];
    const sql = `SELECT ${LISTED_COLUMNS} FROM notes WHERE number IN (
      SELECT rowid FROM note_words WHERE note_words MATCH ? ORDER BY rowid DESC LIMIT ? OFFSET ?) ORDER BY number DESC`;
    return this.#store.all<Row>(sql, conditions.join(" AND "), limit, offset).map(fromRow);
  }

  /** The best for any of the words: rare words and titles weigh most. Unlike bm25, its work is bounded. */
  rank(words: string[], { kinds, audiences, limit }: NoteQuery): Note[] {
    if (words.length === 0) return [];
    const readable = anyLabel(namesFor(kinds, audiences));
    const scores = new Map<number, number>();
    const sql = "SELECT rowid FROM note_words WHERE note_words MATCH ? LIMIT ?";
    // For a reader with no notes at all, that is one query rather than one for each word.
    if (!this.#store.get(sql, readable, 1)) return [];
    for (const word of words) {
      for (const columns of [TEXT, "{title keywords}"]) {
        const match = `${columns} : ${matchAllWords(word)} AND ${readable}`;
        const hits = this.#store.all<{ rowid: number }>(sql, match, MAX_NOTES_PER_WORD);
        if (hits.length === 0 || hits.length === MAX_NOTES_PER_WORD) break;
        const weight = Math.log(MAX_NOTES_PER_WORD / hits.length);
        for (const { rowid } of hits) scores.set(rowid, (scores.get(rowid) ?? 0) + weight);
      }
    }
    const best = [...scores].sort((a, b) => b[1] - a[1]).slice(0, limit);
    return best
      .filter(([, score]) => score * 2 >= (best[0]?.[1] ?? 0))
      .flatMap(([number]) => this.#store.all<Row>("SELECT * FROM notes WHERE number = ?", number).map(fromRow));
  }
}
