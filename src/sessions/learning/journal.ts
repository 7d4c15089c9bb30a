import { existsSync } from "node:fs";
import { appendFile, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { localDay, localTime } from "../../core/calendar.ts";
import { digest } from "../../core/ids.ts";
import { escapeMarkdown } from "../../core/markdown.ts";
import { oneLine } from "../../core/text.ts";
import type { Session, Turn } from "../../core/turn.ts";
import { folderOf } from "../../knowledge/layout.ts";
import type { Schema } from "../../store/store.ts";
import type { Pipeline } from "../index.ts";

export const journalSchema: Schema = {
  name: "journal",
  steps: [
    `CREATE TABLE raw_entries (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      turnId TEXT NOT NULL,
      scope TEXT NOT NULL,
      agent TEXT NOT NULL,
      atMs INTEGER NOT NULL,
      file TEXT
    ) STRICT;
    CREATE INDEX raw_entries_unarchived ON raw_entries (id) WHERE file IS NULL;
    CREATE INDEX raw_entries_by_scope ON raw_entries (scope, agent, atMs)`,
  ],
};

const BATCH = 200;

interface RawEntry {
  id: number;
  turnId: string;
  scope: string;
  agent: string;
  atMs: number;
  /** Its day's archive, below its scope's folder. Null until it is written there. */
  file: string | null;
}

/** The entries that one run can compile. */
export type Pile = Pick<RawEntry, "scope" | "agent">;

type JournalParts = Pick<Pipeline, "store" | "config" | "turnRecords" | "redactor">;

const quote = (text: string) => text.trim().replace(/^/gm, "> ");
const markOf = (turnId: string) => `<!-- ${turnId} -->`;

/** Callers choose a session's id, so it cannot be a file's name as it is. */
function fileNameOf(sessionId: string): string {
  return /^[a-z0-9_-]{1,64}$/.test(sessionId) ? sessionId : digest(sessionId).slice(0, 20);
}

/** Each exchange with a person becomes a raw entry: it is archived as Markdown, and waits to be compiled. */
export class Journal {
  readonly #parts: JournalParts;
  readonly #folder: string;
  /** After a crash or a failed write, an entry may be in its file without being marked so. */
  #mayRepeat = true;
  #archiving: Promise<void> | undefined;

  constructor(parts: JournalParts, knowledgeFolder: string) {
    this.#parts = parts;
    this.#folder = knowledgeFolder;
  }

  /** Inside the commit that ends the turn. The files are written later. */
  add({ id, scope, agent, sender, origin, messageId, createdAtMs }: Turn): void {
    if (origin.unattended || origin.delegation || origin.compacts || sender.isShared || messageId === null) return;
    const sql = "INSERT INTO raw_entries (turnId, scope, agent, atMs) VALUES (?, ?, ?, ?)";
    this.#parts.store.run(sql, id, scope, agent, createdAtMs);
  }

  archive(): Promise<void> {
    this.#archiving ??= this.#archiveAll().finally(() => {
      this.#archiving = undefined;
    });
    return this.#archiving;
  }

  /** Those that began before this moment, the oldest first. */
  piles(beforeMs: number): Pile[] {
    const sql = `SELECT scope, agent FROM raw_entries WHERE file IS NOT NULL
      GROUP BY scope, agent HAVING min(atMs) <= ? ORDER BY min(atMs)`;
    return this.#parts.store.all(sql, beforeMs);
  }

  entriesOf({ scope, agent }: Pile): RawEntry[] {
    const sql = "SELECT * FROM raw_entries WHERE scope = ? AND agent = ? AND file IS NOT NULL ORDER BY id LIMIT ?";
    return this.#parts.store.all(sql, scope, agent, BATCH);
  }

  markCompiled({ scope, agent }: Pile, throughId: number): void {
    this.#parts.store.run("DELETE FROM raw_entries WHERE scope = ? AND agent = ? AND id <= ?", scope, agent, throughId);
  }

  moveScope(from: string, to: string): void {
    this.#parts.store.run("UPDATE raw_entries SET scope = ? WHERE scope = ?", to, from);
  }

  /** Takes a conversation out of the archive, and out of what waits to be compiled. */
  async erase({ id, scope }: Session): Promise<void> {
    this.#parts.store.run("DELETE FROM raw_entries WHERE turnId IN (SELECT id FROM turns WHERE sessionId = ?)", id);
    const archive = join(folderOf(this.#folder, scope), "archive");
    const days = existsSync(archive) ? await readdir(archive, { withFileTypes: true }) : [];
    for (const day of days.filter((entry) => entry.isDirectory())) {
      await rm(join(archive, day.name, `${fileNameOf(id)}.md`), { force: true });
    }
  }

  /** They stay in the archive, and are no longer compiled. */
  prune(beforeMs: number): void {
    this.#parts.store.run("DELETE FROM raw_entries WHERE atMs < ? AND file IS NOT NULL", beforeMs);
  }

  render({ turnId, atMs }: RawEntry): string {
    const { turnRecords, redactor, config } = this.#parts;
    const turn = turnRecords.get(turnId);
    if (!turn) return "";
    const speaker = escapeMarkdown(oneLine(turn.origin.senderName ?? turn.sender.id));
    const answer = [turn.response, turn.error && `*${turn.error}*`].filter(Boolean).join("\n\n");
    const heading = `## ${localTime(atMs, config.current.node.timezone)} ${speaker}`;
    return redactor.hide(`${heading}\n\n${quote(turn.text)}\n\n**${turn.agent}:**\n\n${answer}\n\n`);
  }

  async #archiveAll(): Promise<void> {
    const next = () => this.#parts.store.all<RawEntry>("SELECT * FROM raw_entries WHERE file IS NULL LIMIT ?", BATCH);
    for (let entries = next(); entries.length > 0; entries = next()) {
      const mayRepeat = this.#mayRepeat;
      this.#mayRepeat = true;
      await this.#write(entries, mayRepeat);
      this.#mayRepeat = false;
    }
  }

  async #write(entries: RawEntry[], mayRepeat: boolean): Promise<void> {
    const { store, config, turnRecords } = this.#parts;
    const byPath = new Map<string, RawEntry[]>();
    for (const entry of entries) {
      const day = localDay(entry.atMs, config.current.node.timezone);
      entry.file = `archive/${day}/${fileNameOf(turnRecords.get(entry.turnId)?.sessionId ?? "")}.md`;
      const path = join(folderOf(this.#folder, entry.scope), entry.file);
      byPath.set(path, [...(byPath.get(path) ?? []), entry]);
    }
    for (const [path, own] of byPath) {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      const written = mayRepeat ? await readFile(path, { encoding: "utf8", flag: "a+" }) : "";
      const missing = own.filter(({ turnId }) => !written.includes(markOf(turnId)));
      await appendFile(path, missing.map((entry) => `${markOf(entry.turnId)}\n${this.render(entry)}`).join(""));
    }
    store.relaxed(() => {
      for (const { id, file } of entries) store.run("UPDATE raw_entries SET file = ? WHERE id = ?", file, id);
    });
  }
}
