import { createReadStream, rmSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { UserError } from "../core/errors.ts";
import { digest, newId } from "../core/ids.ts";
import { openPinnedFile } from "../core/pinned.ts";
import type { Role } from "../core/principal.ts";
import { isSecretPath } from "../core/secret-files.ts";
import { clipStart, oneLine } from "../core/text.ts";
import type { Turn, TurnFile } from "../core/turn.ts";
import type { Schema, Store } from "../store/store.ts";

export const attachmentSchema: Schema = {
  name: "attachments",
  steps: [
    `CREATE TABLE attachments (
      id TEXT PRIMARY KEY,
      sessionId TEXT NOT NULL,
      user TEXT NOT NULL,
      name TEXT NOT NULL,
      sizeBytes INTEGER NOT NULL,
      imageType TEXT,
      longestSidePx INTEGER,
      transcript TEXT,
      createdAtMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX attachments_by_session ON attachments (sessionId, sizeBytes);
    CREATE INDEX attachments_by_user ON attachments (user, sizeBytes)`,
  ],
};

const MAX_FILE_BYTES = 100 * 2 ** 20;
const MAX_SESSION_BYTES = 2 ** 30;
const MAX_USER_BYTES = 2 * 2 ** 30;
const HEADER_BYTES = 2 ** 20;
/** What both models and browsers take, and none of which can hold a script. */
const RASTER_TYPES = ["png", "jpeg", "gif", "webp"];

export interface Attachment extends TurnFile {
  sessionId: string;
  /** What a voice note says. */
  transcript: string | null;
}

type Content = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** The conversation that keeps a file, and the person whose quota it counts against. */
export type Keeper = Pick<Turn, "sessionId" | "sender">;
type Arrival = { sessionId: string; user: string; sizeBytes: number };

export function requireSize(sizeBytes: number, maxBytes = MAX_FILE_BYTES): void {
  if (sizeBytes <= maxBytes) return;
  throw new UserError("too_large", `A file can be at most ${Math.floor(maxBytes / 2 ** 20)} MB here.`);
}

/** For showing: no folders, and no characters that hide or reorder text. */
function displayName(given: string): string {
  const name = oneLine(basename(given.replaceAll("\\", "/")).replace(/\p{C}/gu, " "));
  return clipStart(name, 120) || "file";
}

/** For the disk: safe unquoted in a shell, and never a name that the policy would guard as a secret. */
function diskName(id: string, name: string): string {
  const plain = `${id}-${name.replace(/[^\w.-]+/g, "_")}`;
  return isSecretPath(plain) ? `${plain}_` : plain;
}

/** Judged by the bytes, since a sender can claim any type. */
export async function examineImage(bytes: Uint8Array): Promise<Pick<TurnFile, "imageType" | "longestSidePx">> {
  const { imageDimensionsFromData } = await import("image-dimensions");
  const image = imageDimensionsFromData(new Uint8Array(bytes));
  if (!image || !RASTER_TYPES.includes(image.type)) return { imageType: null, longestSidePx: null };
  return { imageType: `image/${image.type}`, longestSidePx: Math.max(image.width, image.height) };
}

/** The files of conversations. They live in the home, where a later change to the workspace cannot alter them. */
export class Attachments {
  readonly #store: Store;
  readonly #folder: string;
  /** Files that have no record yet. They count too, or many at once would pass the limits. */
  readonly #arriving = new Set<Arrival>();

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  /** Holds this session's files and no other's, so its turns may read it. */
  folderOf(sessionId: string): string {
    return join(this.#folder, digest(sessionId).slice(0, 24));
  }

  /** The file is on disk before its record is. Past a limit, nothing is kept. */
  async save({ sessionId, sender }: Keeper, givenName: string, content: Content): Promise<Attachment> {
    const named = { id: newId("file"), sessionId, name: displayName(givenName) };
    const path = this.#pathOf(named);
    const arrival = { sessionId, user: sender.id, sizeBytes: 0 };
    this.#arriving.add(arrival);
    try {
      await mkdir(this.folderOf(sessionId), { recursive: true, mode: 0o700 });
      await writeFile(path, this.#metered(content, arrival, sender.role), { flag: "wx", mode: 0o600, flush: true });
      const header = await buffer(createReadStream(path, { end: HEADER_BYTES }));
      const row = { ...named, sizeBytes: arrival.sizeBytes, ...(await examineImage(header)), transcript: null };
      this.#store.run(
        `INSERT INTO attachments
         VALUES (@id, @sessionId, @user, @name, @sizeBytes, @imageType, @longestSidePx, NULL, @nowMs)`,
        { ...row, user: sender.id, nowMs: Date.now() },
      );
      return { ...row, path };
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    } finally {
      this.#arriving.delete(arrival);
    }
  }

  /** `source` is a real path. */
  copyIn(keeper: Keeper, source: string): Promise<Attachment> {
    // Opened only once it is read, so that a failure reaches the reader.
    const read = () => createReadStream(source, { fd: openPinnedFile(source) });
    const content = { [Symbol.asyncIterator]: () => read()[Symbol.asyncIterator]() };
    return this.save(keeper, source, content);
  }

  setTranscript(file: Attachment, transcript: string): Attachment {
    this.#store.run("UPDATE attachments SET transcript = ? WHERE id = ?", transcript, file.id);
    return { ...file, transcript };
  }

  get(id: string): Attachment | undefined {
    const row = this.#store.get<Omit<Attachment, "path">>("SELECT * FROM attachments WHERE id = ?", id);
    return row && { ...row, path: this.#pathOf(row) };
  }

  /** Removes the files of conversations that are gone, or that never began. */
  prune(beforeMs: number, isKept: (sessionId: string) => boolean): void {
    const sql = "SELECT sessionId FROM attachments GROUP BY sessionId HAVING max(createdAtMs) < ?";
    for (const { sessionId } of this.#store.all<{ sessionId: string }>(sql, beforeMs)) {
      if (!isKept(sessionId)) this.removeAllOf(sessionId);
    }
  }

  remove({ id, path }: Attachment): void {
    rmSync(path, { force: true });
    this.#store.run("DELETE FROM attachments WHERE id = ?", id);
  }

  hasAny(sessionId: string): boolean {
    return this.#usage("sessionId", sessionId).count > 0;
  }

  removeAllOf(sessionId: string): void {
    rmSync(this.folderOf(sessionId), { recursive: true, force: true });
    this.#store.run("DELETE FROM attachments WHERE sessionId = ?", sessionId);
  }

  #pathOf({ id, sessionId, name }: Pick<Attachment, "id" | "sessionId" | "name">): string {
    return join(this.folderOf(sessionId), diskName(id, name));
  }

  #usage(column: "sessionId" | "user", value: string): { count: number; bytes: number } {
    const sql = `SELECT count(*) AS count, total(sizeBytes) AS bytes FROM attachments WHERE ${column} = ?`;
    const { count = 0, bytes = 0 } = this.#store.get<{ count: number; bytes: number }>(sql, value) ?? {};
    const arriving = [...this.#arriving].filter((arrival) => arrival[column] === value);
    return { count: count + arriving.length, bytes: arriving.reduce((sum, { sizeBytes }) => sum + sizeBytes, bytes) };
  }

  async *#metered(content: Content, arrival: Arrival, role: Role): AsyncGenerator<Uint8Array> {
    for await (const chunk of content) {
      requireSize(arrival.sizeBytes + chunk.length);
      if (this.#usage("sessionId", arrival.sessionId).bytes + chunk.length > MAX_SESSION_BYTES) {
        throw new UserError("too_large", "A conversation holds at most 1 GB of files. Start a new one.");
      }
      if (role !== "owner" && this.#usage("user", arrival.user).bytes + chunk.length > MAX_USER_BYTES) {
        throw new UserError("too_large", "You can keep at most 2 GB of files. Delete a conversation that holds some.");
      }
      arrival.sizeBytes += chunk.length;
      yield chunk;
    }
  }
}
