import { setTimeout as sleep } from "node:timers/promises";
import { type Address, formatAddress } from "../../core/address.ts";
import type { InboundMessage } from "../../core/channel.ts";
import type { Logger } from "../../core/log.ts";
import type { Schema, Store } from "../../store/store.ts";

export const inboxSchema: Schema = {
  name: "inbox",
  steps: [
    `CREATE TABLE inbox (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      channel TEXT NOT NULL,
      account TEXT NOT NULL,
      dedupeKey TEXT NOT NULL,
      message TEXT,
      atMs INTEGER NOT NULL,
      UNIQUE (channel, account, dedupeKey)
    ) STRICT;
    CREATE INDEX inbox_pending ON inbox (id) WHERE message IS NOT NULL;

    CREATE TABLE channel_state (
      channel TEXT NOT NULL,
      account TEXT NOT NULL,
      key TEXT NOT NULL,
      value TEXT NOT NULL,
      PRIMARY KEY (channel, account, key)
    ) STRICT, WITHOUT ROWID`,
  ],
};

const RETRY_MS = 1000;
const DELETE_STATE = "DELETE FROM channel_state WHERE channel = ? AND account = ?";

type AccountRef = Pick<Address, "channel" | "account">;

export interface InboxItem {
  id: number;
  address: Address;
  message: InboundMessage;
}

/** Throws only when the store fails. It may be given an item again after a crash, so it must be safe to repeat. */
type Handler = (item: InboxItem) => Promise<void>;

/** Holds what platforms deliver until it has been admitted, and hands it on in order for each address. */
export class Inbox {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #handle: Handler;
  readonly #lanes = new Map<string, InboxItem[]>();
  #open = false;

  constructor(store: Store, log: Logger, handle: Handler) {
    this.#store = store;
    this.#log = log;
    this.#handle = handle;
  }

  /** One commit: the cursor never passes a message that is not stored. */
  receive(
    { channel, account }: AccountRef,
    messages: InboundMessage[],
    state: Record<string, string | null> = {},
  ): void {
    const insert = "INSERT OR IGNORE INTO inbox (channel, account, dedupeKey, message, atMs) VALUES (?, ?, ?, ?, ?)";
    this.#store.transaction(() => {
      for (const message of messages) {
        const row = [channel, account, message.dedupeKey, JSON.stringify(message), Date.now()];
        const { id, changes } = this.#store.run(insert, ...row);
        const item = { id, address: { channel, account, ...message.place }, message };
        if (changes > 0) this.#store.afterCommit(() => this.#enqueue(item));
      }
      for (const [key, value] of Object.entries(state)) {
        if (value === null) this.#store.run(`${DELETE_STATE} AND key = ?`, channel, account, key);
        else this.#store.run("INSERT OR REPLACE INTO channel_state VALUES (?, ?, ?, ?)", channel, account, key, value);
      }
    });
  }

  recall({ channel, account }: AccountRef, key: string): string | undefined {
    const sql = "SELECT value FROM channel_state WHERE channel = ? AND account = ? AND key = ?";
    return this.#store.get<{ value: string }>(sql, channel, account, key)?.value;
  }

  forget({ channel, account }: AccountRef): void {
    this.#store.run(DELETE_STATE, channel, account);
  }

  /** Begins with what the last process stored and did not get to. */
  start(): void {
    this.#open = true;
    const sql = "SELECT id, channel, account, message FROM inbox WHERE message IS NOT NULL ORDER BY id";
    for (const row of this.#store.all<AccountRef & { id: number; message: string }>(sql)) {
      const message: InboundMessage = JSON.parse(row.message);
      this.#enqueue({
        id: row.id,
        address: { channel: row.channel, account: row.account, ...message.place },
        message,
      });
    }
  }

  stop(): void {
    this.#open = false;
  }

  prune(beforeMs: number): void {
    this.#store.run("DELETE FROM inbox WHERE message IS NULL AND atMs < ?", beforeMs);
  }

  #enqueue(item: InboxItem): void {
    if (!this.#open) return;
    const key = formatAddress(item.address);
    const lane = this.#lanes.get(key);
    if (lane) lane.push(item);
    else void this.#drain(key, [item]);
  }

  async #drain(key: string, lane: InboxItem[]): Promise<void> {
    this.#lanes.set(key, lane);
    for (let item = lane[0]; item && this.#open; item = lane[0]) {
      const { id } = item;
      try {
        await this.#handle(item);
        // The key stays, to catch a redelivery. The text goes: it may be a stranger's.
        this.#store.relaxed(() => this.#store.run("UPDATE inbox SET message = NULL WHERE id = ?", id));
        lane.shift();
      } catch (error) {
        if (this.#open) this.#log.error({ err: error }, "A message could not be admitted; trying again");
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
    this.#lanes.delete(key);
  }
}
