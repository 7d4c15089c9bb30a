import { copyFile, mkdir, open, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { newId } from "../core/ids.ts";
import type { Schema, Store } from "../store/store.ts";

export const attachmentSchema: Schema = {
  name: "attachments",
  steps: [
    `CREATE TABLE attachments (
      id TEXT PRIMARY KEY,
      sessionId TEXT NOT NULL,
      name TEXT NOT NULL,
      createdAtMs INTEGER NOT NULL
    ) STRICT`,
  ],
};

export interface Attachment {
  id: string;
  sessionId: string;
  name: string;
  path: string;
}

/** The files of conversations. They live in the home, where a later change to the workspace cannot alter them. */
export class Attachments {
  readonly #store: Store;
  readonly #folder: string;

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  async copyIn(sessionId: string, source: string): Promise<Attachment> {
    const id = newId("file");
    const attachment = { id, sessionId, name: basename(source), path: join(this.#folder, id) };
    await mkdir(this.#folder, { recursive: true });
    try {
      await copyFile(source, attachment.path);
      const file = await open(attachment.path);
      await file.sync().finally(() => file.close());
      this.#store.run("INSERT INTO attachments VALUES (?, ?, ?, ?)", id, sessionId, attachment.name, Date.now());
    } catch (error) {
      await rm(attachment.path, { force: true });
      throw error;
    }
    return attachment;
  }

  get(id: string): Attachment | undefined {
    const row = this.#store.get<Omit<Attachment, "path">>(
      "SELECT id, sessionId, name FROM attachments WHERE id = ?",
      id,
    );
    return row && { ...row, path: join(this.#folder, row.id) };
  }
}
