import { setTimeout as sleep } from "node:timers/promises";
import { ADDRESS_PATTERN, type Address, formatAddress } from "../../core/address.ts";
import type { InboundMessage } from "../../core/channel.ts";
import type { Logger } from "../../core/log.ts";
import type { Schema, Store } from "../../store/store.ts";
import { awaitsMore, joinPieces, piecesOf } from "./pieces.ts";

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
      atMs INTEGER NOT NULL,
      PRIMARY KEY (channel, account, key)
    ) STRICT, WITHOUT ROWID`,
  ],
};

const RETRY_MS = 1000;
const SAVE_STATE = "INSERT OR REPLACE INTO channel_state VALUES (?, ?, ?, ?, ?)";
const DELETE_STATE = "DELETE FROM channel_state WHERE channel = ? AND account = ?";
/** How long an album or a long paste waits for a further piece. */
const NEXT_PIECE_MS = 1200;
const GATHER_POLL_MS = 50;

type AccountRef = Pick<Address, "channel" | "account">;

export interface InboxItem {
  id: number;
  address: Address;
  message: InboundMessage;
  /** Call it in the commit that makes the turn, so that a crash leaves all of its pieces waiting or none. */
  settle(): void;
}

type Stored = Omit<InboxItem, "settle"> & { queuedAtMs: number };

interface Handler {
  /** Throws only when the store fails. It may be given an item again after a crash, so it must be safe to repeat. */
  handle(item: InboxItem): Promise<void>;
  /** Whether it may pass the chat's earlier messages while they wait for files. */
  mayOvertake(address: Address, message: InboundMessage): boolean;
}

/** A platform can break its own schema, and a reply to a place with no address would be tried for ever. */
function isWhole(address: Address, { dedupeKey, text, sender }: InboundMessage): boolean {
  const needed = [dedupeKey, text, sender.id, sender.name, address.chat];
  return needed.every((field) => typeof field === "string") && ADDRESS_PATTERN.test(formatAddress(address));
}

/** Holds what platforms deliver until it has been admitted, and hands it on in order for each address. */
export class Inbox {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #handler: Handler;
  readonly #lanes = new Map<string, Stored[]>();
  #open = false;

  constructor(store: Store, log: Logger, handler: Handler) {
    this.#store = store;
    this.#log = log;
    this.#handler = handler;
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
        const address = { channel, account, ...message.place };
        if (!isWhole(address, message)) {
          this.#log.error({ channel, account }, "Skipped a message that lacks an id, a sender or a chat");
          continue;
        }
        const row = [channel, account, message.dedupeKey, JSON.stringify(message), Date.now()];
        const { id, changes } = this.#store.run(insert, ...row);
        if (changes > 0) this.#store.afterCommit(() => this.#enqueue({ id, address, message }));
      }
      for (const [key, value] of Object.entries(state)) {
        if (value === null) this.#store.run(`${DELETE_STATE} AND key = ?`, channel, account, key);
        else this.#store.run(SAVE_STATE, channel, account, key, value, Date.now());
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
    for (const { id, message: json, ...account } of this.#store.all<AccountRef & { id: number; message: string }>(
      sql,
    )) {
      const message: InboundMessage = JSON.parse(json);
      this.#enqueue({ id, address: { ...account, ...message.place }, message });
    }
  }

  stop(): void {
    this.#open = false;
  }

  prune(beforeMs: number): void {
    this.#store.run("DELETE FROM inbox WHERE message IS NULL AND atMs < ?", beforeMs);
    this.#store.run("DELETE FROM channel_state WHERE key GLOB 'temp:*' AND atMs < ?", beforeMs);
  }

  #enqueue(received: Omit<InboxItem, "settle">): void {
    if (!this.#open) return;
    const item = { ...received, queuedAtMs: performance.now() };
    const key = this.#laneFor(item);
    const lane = this.#lanes.get(key);
    if (lane) lane.push(item);
    else void this.#drain(key, [item]);
  }

  /** A chat's messages keep their order, except that one person's download or paste holds up nobody else. */
  #laneFor({ address, message }: Stored): string {
    const inLane = (key: string) => (this.#lanes.get(key) ?? []).map((item) => item.message);
    const place = formatAddress(address);
    const aside = `${place} from ${message.sender.id}`;
    const waiting = inLane(place);
    const isSlow = waiting[0] && (waiting[0].files?.length || awaitsMore(waiting[0]));
    const passes = isSlow && waiting.every(({ sender }) => sender.id !== message.sender.id);
    const key = passes || this.#lanes.has(aside) ? aside : place;
    const waitsForFiles = inLane(key).some(({ files }) => files?.length);
    return waitsForFiles && this.#handler.mayOvertake(address, message) ? `${place} ahead` : key;
  }

  async #drain(key: string, lane: Stored[]): Promise<void> {
    this.#lanes.set(key, lane);
    for (let first = lane[0]; first && this.#open; first = lane[0]) {
      const pieces = awaitsMore(first.message) ? await this.#gather(first, lane) : [first];
      const rest = pieces.slice(1).map(({ message }) => message);
      const settle = () => {
        // The key stays, to catch a redelivery. The text goes: it may be a stranger's.
        for (const { id } of pieces) this.#store.run("UPDATE inbox SET message = NULL WHERE id = ?", id);
      };
      await this.#handOver({ ...first, message: joinPieces(first.message, rest), settle });
      for (const piece of pieces) lane.splice(lane.indexOf(piece), 1);
    }
    this.#lanes.delete(key);
  }

  /** The pieces stay in the table meanwhile, so after a crash they are gathered again. */
  async #gather(first: Stored, lane: Stored[]): Promise<Stored[]> {
    while (true) {
      const { pieces, isComplete } = piecesOf(first, lane.slice(1));
      const waitMs = (pieces.at(-1) ?? first).queuedAtMs + NEXT_PIECE_MS - performance.now();
      if (isComplete || waitMs <= 0) return pieces;
      await sleep(Math.min(waitMs, GATHER_POLL_MS), undefined, { ref: false });
    }
  }

  async #handOver(item: InboxItem): Promise<void> {
    while (this.#open) {
      try {
        await this.#handler.handle(item);
        return this.#store.relaxed(item.settle);
      } catch (error) {
        if (this.#open) this.#log.error({ err: error }, "A message could not be admitted; trying again");
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }
}
