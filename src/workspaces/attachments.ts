import { createReadStream, rmSync } from "node:fs";
import { mkdir, open, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { UserError } from "../core/errors.ts";
import { digest, newId } from "../core/ids.ts";
import { openPinnedFile } from "../core/pinned.ts";
import { isSecretPath } from "../core/secret-files.ts";
import { clipStart, oneLine } from "../core/text.ts";
import type { TurnFile } from "../core/turn.ts";
import type { Schema, Store } from "../store/store.ts";

export const attachmentSchema: Schema = {
  name: "attachments",
  steps: [
    `CREATE TABLE attachments (
      id TEXT PRIMARY KEY,
      sessionId TEXT NOT NULL,
      name TEXT NOT NULL,
      sizeBytes INTEGER NOT NULL,
      imageType TEXT,
      longestSidePx INTEGER,
      transcript TEXT,
      createdAtMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX attachments_by_session ON attachments (sessionId)`,
  ],
};

const MAX_FILE_BYTES = 100 * 2 ** 20;
const MAX_SESSION_BYTES = 2 ** 30;
const HEADER_BYTES = 2 ** 20;
/** What both models and browsers take, and none of which can hold a script. */
const RASTER_TYPES = ["png", "jpeg", "gif", "webp"];

export interface Attachment extends TurnFile {
  sessionId: string;
  /** What a voice note says. */
  transcript: string | null;
}

type Content = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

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

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  /** Holds this session's files and no other's, so its turns may read it. */
  folderOf(sessionId: string): string {
    return join(this.#folder, digest(sessionId).slice(0, 24));
  }

  /** The file is on disk before its record is. Past a limit, nothing is kept. */
  async save(sessionId: string, givenName: string, content: Content): Promise<Attachment> {
    const named = { id: newId("file"), sessionId, name: displayName(givenName) };
    const path = this.#pathOf(named);
    await mkdir(this.folderOf(sessionId), { recursive: true, mode: 0o700 });
    try {
      const sizeBytes = await this.#write(path, content, MAX_SESSION_BYTES - this.#usedBytes(sessionId));
      const header = await buffer(createReadStream(path, { end: HEADER_BYTES }));
      const row = { ...named, sizeBytes, ...(await examineImage(header)), transcript: null };
      this.#store.run(
        "INSERT INTO attachments VALUES (@id, @sessionId, @name, @sizeBytes, @imageType, @longestSidePx, NULL, @nowMs)",
        { ...row, nowMs: Date.now() },
      );
      return { ...row, path };
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    }
  }

  /** `source` is a real path. */
  copyIn(sessionId: string, source: string): Promise<Attachment> {
    // Opened only once it is read, so that a failure reaches the reader.
    const read = () => createReadStream(source, { fd: openPinnedFile(source) });
    const content = { [Symbol.asyncIterator]: () => read()[Symbol.asyncIterator]() };
    return this.save(sessionId, source, content);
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

  removeAllOf(sessionId: string): void {
    rmSync(this.folderOf(sessionId), { recursive: true, force: true });
    this.#store.run("DELETE FROM attachments WHERE sessionId = ?", sessionId);
  }

  #pathOf({ id, sessionId, name }: Pick<Attachment, "id" | "sessionId" | "name">): string {
    return join(this.folderOf(sessionId), diskName(id, name));
  }

  #usedBytes(sessionId: string): number {
    const sql = "SELECT total(sizeBytes) AS bytes FROM attachments WHERE sessionId = ?";
    return this.#store.get<{ bytes: number }>(sql, sessionId)?.bytes ?? 0;
  }

  async #write(path: string, content: Content, roomBytes: number): Promise<number> {
    const file = await open(path, "wx", 0o600);
    let sizeBytes = 0;
    try {
      for await (const chunk of content) {
        sizeBytes += chunk.length;
        requireSize(sizeBytes);
        if (sizeBytes > roomBytes) {
          throw new UserError("too_large", "A conversation holds at most 1 GB of files. Start a new one.");
        }
        await file.appendFile(chunk);
      }
      await file.sync();
      return sizeBytes;
    } finally {
      await file.close();
    }
  }
}
