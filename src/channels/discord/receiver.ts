import {
  type API,
  type APIChannel,
  type APIMessage,
  GatewayDispatchEvents as Events,
  type GatewayDispatchPayload,
  type GatewayGuildCreateDispatchData,
  type GatewayReadyDispatchData,
} from "@discordjs/core";
import type { ChannelHealth, ChannelHost } from "../../core/channel.ts";
import { backfillFromMs, markRecent, recentConversations } from "../backfill.ts";
import { Connection, DEFAULT_RETRIES, type RetryTiming } from "../connection.ts";
import { followThread } from "../follow-up.ts";
import { describeFailure, diagnose, ignoreRefusal } from "./failures.ts";
import { namesOthers, quoteOf, type Self, toInbound } from "./inbound.ts";
import { acceptInteraction, commandMenu } from "./interactions.ts";
import { Socket } from "./socket.ts";

export interface SocketTiming extends RetryTiming {
  identifyGapMs: number;
}

const DEFAULT_TIMING: SocketTiming = { ...DEFAULT_RETRIES, identifyGapMs: 5000 };
const DISCORD_EPOCH_MS = 1_420_070_400_000;
const PAGE = 100;

/** Stores what the socket brings, and after each new session reads from history what no session heard. */
export class Receiver {
  readonly connection: Connection;
  readonly #api: API;
  readonly #host: ChannelHost;
  readonly #self: Self = { id: "", roleIds: new Set() };
  readonly #channels = new Map<string, APIChannel>();
  #handle?: string;
  #backfillFromId = 0n;
  #menuPublished = false;

  constructor(api: API, token: string, host: ChannelHost, timing = DEFAULT_TIMING) {
    this.#api = api;
    this.#host = host;
    const receive = (stopped: AbortSignal) => socket.hold(stopped);
    this.connection = new Connection({ platform: "Discord", receive, diagnose }, host, timing);
    const socket = new Socket({
      rest: api.rest,
      token,
      host,
      connection: this.connection,
      identifyGapMs: timing.identifyGapMs,
      onArrival: ({ t: type, d: data }) => {
        if (type === Events.InteractionCreate) this.#bestEffort(acceptInteraction(api, host, data));
      },
      handle: (event) => this.#dispatch(event),
    });
  }

  health(): ChannelHealth {
    return { ...this.connection.health, handle: this.#handle };
  }

  async #dispatch({ t: type, d: data }: GatewayDispatchPayload): Promise<void> {
    switch (type) {
      case Events.Ready:
        return this.#begin(data);
      case Events.Resumed:
        return this.connection.working();
      case Events.GuildCreate:
        return this.#enter(data);
      case Events.MessageCreate:
        return this.#accept(data as APIMessage);
      case Events.ChannelUpdate:
      case Events.ChannelDelete:
      case Events.ThreadUpdate:
      case Events.ThreadDelete:
        this.#channels.delete(data.id);
    }
  }

  async #begin({ user, application }: GatewayReadyDispatchData): Promise<void> {
    this.#self.id = user.id;
    this.#handle = `@${user.username}`;
    // An id begins with its time.
    this.#backfillFromId = BigInt(backfillFromMs(this.#host, this.connection) - DISCORD_EPOCH_MS) << 22n;
    if (!this.#menuPublished) this.#bestEffort(this.#publishMenu(application.id));
    for (const privateChat of recentConversations(this.#host)) await this.#backfill(privateChat);
    this.connection.working();
  }

  async #publishMenu(applicationId: string): Promise<void> {
    await this.#api.applicationCommands.bulkOverwriteGlobalCommands(applicationId, commandMenu(this.#host));
    this.#menuPublished = true;
  }

  /** A server that is having an outage arrives without its lists. */
  async #enter({ roles = [], channels = [], threads = [] }: GatewayGuildCreateDispatchData): Promise<void> {
    for (const role of roles) if (role.tags?.bot_id === this.#self.id) this.#self.roleIds.add(role.id);
    for (const channel of [...channels, ...threads]) {
      const lastId = "last_message_id" in channel && channel.last_message_id;
      if (lastId && BigInt(lastId) > this.#cursor(channel.id)) await this.#backfill(channel.id);
    }
  }

  #cursor(channelId: string): bigint {
    const stored = BigInt(this.#host.recall(`after:${channelId}`) ?? 0);
    return stored > this.#backfillFromId ? stored : this.#backfillFromId;
  }

  async #backfill(channelId: string): Promise<void> {
    let after = String(this.#cursor(channelId));
    while (!this.connection.stopped.aborted) {
      const page = await this.#api.channels.getMessages(channelId, { after, limit: PAGE }).catch(ignoreRefusal);
      for (const message of page?.toSorted((a, b) => Number(BigInt(a.id) - BigInt(b.id))) ?? []) {
        await this.#accept(message);
        after = message.id;
      }
      if (page?.length !== PAGE) return;
    }
  }

  async #accept(raw: APIMessage): Promise<void> {
    const { id, channel_id: channelId } = raw;
    const channel = this.#channels.get(channelId) ?? (await this.#api.channels.get(channelId).catch(ignoreRefusal));
    if (!channel) return;
    this.#channels.set(channelId, channel);
    const inbound = this.#read(raw, channel);
    if (!inbound) return;

    const { message, state } = await followThread(this.#host, inbound, {
      namesOthers: namesOthers(raw, this.#self),
      starter: async () => {
        // A thread has the id of the message that it was started from.
        const starter = await this.#api.channels.getMessage(inbound.place.chat, channelId).catch(ignoreRefusal);
        return starter && { isOurs: starter.author.id === this.#self.id, quote: quoteOf(starter) };
      },
    });
    if (BigInt(id) > this.#cursor(channelId)) state[`after:${channelId}`] = id;
    this.connection.store([message], { ...state, ...(message.group ? {} : markRecent(this.#host, channelId)) });
  }

  /** One unreadable message must not block all that follow it. */
  #read(raw: APIMessage, channel: APIChannel) {
    try {
      return toInbound(raw, channel, this.#self);
    } catch (error) {
      this.#host.log.error({ err: error, messageId: raw.id }, "skipped an unreadable Discord message");
      return undefined;
    }
  }

  #bestEffort(call: Promise<unknown>): void {
    call.catch((error) => this.#host.log.warn({ reason: describeFailure(error) }, "a Discord command call failed"));
  }
}
