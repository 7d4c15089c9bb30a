import { setTimeout as sleep } from "node:timers/promises";
import type { WebClient } from "@slack/web-api";
import { backfillFromMs, markRecent, recentConversations } from "../backfill.ts";
import type { Connection } from "../connection.ts";
import { skipUnreadable } from "../inbound.ts";
import { explain } from "./client.ts";
import type { SlackMessage, Translator } from "./inbound.ts";

interface HistoryParts {
  web: WebClient;
  connection: Connection;
  translator: Translator;
  /** The socket has closed. */
  signal: AbortSignal;
}

interface Page {
  messages?: unknown[];
  channels?: unknown[];
  response_metadata?: { next_cursor?: string };
}

/**
 * Stores messages for as long as one socket lasts. A conversation, which is a channel or `channel#thread`, is read
 * up to date before its first live message is stored: so its order holds, and its cursor never passes a gap.
 */
export class History {
  readonly #parts: HistoryParts;
  readonly #fromTs: string;
  readonly #caughtUp = new Map<string, Promise<void>>();
  /** Found in history, and perhaps also on their way over the socket. */
  readonly #backfilled = new Set<string>();

  constructor(parts: HistoryParts) {
    this.#parts = parts;
    this.#fromTs = (backfillFromMs(parts.connection) / 1000).toFixed(6);
  }

  async acceptLive(channel: string, message: SlackMessage): Promise<void> {
    const conversation = message.thread_ts ? `${channel}#${message.thread_ts}` : channel;
    await this.#catchUp(channel);
    if (recentConversations(this.#parts.connection.host).includes(conversation)) await this.#catchUp(conversation);
    if (!this.#backfilled.delete(`${channel}:${message.ts}`)) await this.#store(conversation, message);
  }

  async catchUpEverywhere(): Promise<void> {
    const { web, connection } = this.#parts;
    const threads = recentConversations(connection.host);
    const filter = { types: "im,mpim,public_channel,private_channel", exclude_archived: true, limit: 200 };
    const joined = await this.#readAll<{ id: string }>((cursor) => web.users.conversations({ ...filter, cursor }));
    for (const conversation of [...joined.map(({ id }) => id), ...threads]) await this.#catchUp(conversation);
  }

  #catchUp(conversation: string): Promise<void> {
    const work = this.#caughtUp.get(conversation) ?? this.#backfill(conversation);
    this.#caughtUp.set(conversation, work);
    return work;
  }

  #cursor(conversation: string): string {
    const stored = this.#parts.connection.host.recall(`temp:after:${conversation}`);
    return stored && Number(stored) > Number(this.#fromTs) ? stored : this.#fromTs;
  }

  async #backfill(conversation: string): Promise<void> {
    const { conversations } = this.#parts.web;
    const [channel = "", ts] = conversation.split("#");
    const range = { channel, oldest: this.#cursor(conversation), limit: 200 };
    const found = await this.#readAll<SlackMessage>((cursor) =>
      ts ? conversations.replies({ ...range, ts, cursor }) : conversations.history({ ...range, cursor }),
    );
    // A thread's replies always come with its head.
    const missed = found.filter((message) => message.ts !== ts).sort((a, b) => Number(a.ts) - Number(b.ts));
    for (const message of missed) {
      const isHead = message.thread_ts === message.ts;
      await this.#store(conversation, isHead ? { ...message, thread_ts: undefined } : message);
      this.#backfilled.add(`${channel}:${message.ts}`);
      if (isHead) await this.#catchUp(`${channel}#${message.ts}`);
    }
  }

  async #store(conversation: string, raw: SlackMessage): Promise<void> {
    const { connection, translator, signal } = this.#parts;
    const { host } = connection;
    const [channel = ""] = conversation.split("#");
    const heard = await translator.fromMessage(channel, raw).catch((error) => skipUnreadable(host, error));
    signal.throwIfAborted();
    if (!heard) return;
    const { message, state } = heard;
    const { thread } = message.place;
    if (Number(raw.ts) > Number(this.#cursor(conversation))) state[`temp:after:${conversation}`] = raw.ts;
    const recent = thread && message.addressed ? markRecent(host, `${channel}#${thread}`) : {};
    connection.store([message], { ...state, ...recent });
  }

  /** Sits out rate limits. What the bot may not read is passed over, since the rest can still be had. */
  async #readAll<Item>(read: (cursor?: string) => Promise<Page>): Promise<Item[]> {
    const { connection, signal } = this.#parts;
    const items: Item[] = [];
    let cursor: string | undefined;
    while (true) {
      signal.throwIfAborted();
      try {
        const page = await read(cursor);
        items.push(...((page.messages ?? page.channels ?? []) as Item[]));
        cursor = page.response_metadata?.next_cursor;
        if (!cursor) return items;
      } catch (error) {
        const { message: reason, facts } = explain(error);
        if (facts.verdict === "refused") {
          connection.host.log.warn({ reason }, "Could not look for missed Slack messages");
          return items;
        }
        if (facts.retryAfterMs === undefined) throw error;
        await sleep(facts.retryAfterMs, undefined, { signal });
      }
    }
  }
}
