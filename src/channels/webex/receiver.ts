import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebexSettings } from "../../config/schema/webex.ts";
import type { ChannelHealth, ChannelHost, InboundMessage } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { absent, BAD_TOKEN, hasStatus, type Message, type Person, WebexApi, WebexError } from "./api.ts";
import { type Press, Translator } from "./inbound.ts";
import { readWebhook, registerWebhooks, type WebhookEvent } from "./webhooks.ts";

/** Between sweeps: with webhooks, without them, and after a failure. A webhook has `graceMs` to come first. */
const TIMING = { sweepMs: 60_000, pollMs: 5000, retryMs: 5000, graceMs: 15_000 };
export type Timing = typeof TIMING;

const NOT_STORED = "Messages cannot be stored and are waiting at Webex: check the gateway's disk space.";
const NOT_PUSHED =
  "Webhooks do not arrive, so messages are late and buttons do nothing: check `node.publicUrl`, or the relay and its secret.";

interface Room {
  id: string;
  type: Message["roomType"];
  lastActivity: string;
}

/**
 * Webex does not repeat a webhook, so each room has a cursor and a regular sweep fetches what lies past it. The sweep
 * is also the backfill after downtime, and the only way in where nothing can push.
 */
export class Receiver {
  readonly #settings: WebexSettings;
  readonly #host: ChannelHost;
  readonly #timing: Timing;
  readonly #stopping = new AbortController();
  readonly #api: WebexApi;
  readonly #translator: Translator;
  readonly #secret: string;
  #work: Promise<unknown> = Promise.resolve();
  #health: ChannelHealth = { state: "connecting" };
  #me: Person | undefined;
  #registered = false;
  #sweptToMs = 0;
  #healthySinceMs = Number.POSITIVE_INFINITY;
  #missesWebhooks = false;

  constructor(settings: WebexSettings, host: ChannelHost, timing = TIMING) {
    this.#settings = settings;
    this.#host = host;
    this.#timing = timing;
    this.#api = new WebexApi(settings.apiUrl, settings.token, this.#stopping.signal);
    this.#translator = new Translator(this.#api);
    this.#secret = settings.webhookSecret ?? createHmac("sha256", settings.token).update("webhooks").digest("hex");
  }

  get isPushedTo(): boolean {
    return Boolean(this.#settings.relay ?? this.#host.webhookUrl());
  }

  health(): ChannelHealth {
    const isDeaf = this.#health.state === "ok" && this.#missesWebhooks && this.isPushedTo;
    return { ...(isDeaf ? { state: "degraded", problem: NOT_PUSHED } : this.#health), handle: this.#me?.emails?.[0] };
  }

  async run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted && this.#health.state !== "failed") {
      const waitMs = await this.#inTurn(() => this.#sweep()).then(
        () => (this.isPushedTo ? this.#timing.sweepMs : this.#timing.pollMs),
        (error) => (hasStatus(error, 429) ? error.retryAfterMs : this.#timing.retryMs),
      );
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#work;
  }

  async accept(body: Buffer, signature: string): Promise<void> {
    const event = readWebhook(body, signature, this.#secret);
    if (!event) return;
    await this.#inTurn(() => this.#fetch(event)).catch((cause) => {
      throw new UserError("unavailable", "The event could not be fetched from Webex and stored.", { cause });
    });
  }

  /** One at a time, so that a room's messages are stored in order. */
  #inTurn(task: () => Promise<void>): Promise<void> {
    const done = this.#work.then(task);
    this.#work = done.catch((error) => this.#reportFailure(error));
    return done;
  }

  async #identify(): Promise<Person> {
    // What was said before the gateway first ran is nobody's order.
    if (!this.#host.recall("origin")) this.#store([], { origin: String(Date.now()) });
    this.#me ??= await this.#api.get<Person>("people", "me");
    return this.#me;
  }

  async #fetch({ resource, data }: WebhookEvent): Promise<void> {
    const me = await this.#identify();
    this.#missesWebhooks = false;
    if (data.personId === me.id) return;
    if (resource === "attachmentActions") {
      const press = await this.#api.get<Press>("attachment/actions", data.id).catch(absent);
      return this.#store([press && (await this.#translator.fromPress(press))]);
    }
    const message = await this.#api.get<Message>("messages", data.id).catch(absent);
    if (!message) return;
    const earlier = await this.#unread({ id: message.roomId, type: message.roomType }, Date.parse(message.created));
    await this.#take([...earlier, message], me);
  }

  async #sweep(): Promise<void> {
    const me = await this.#identify();
    const isHealthy = this.#health.state === "ok";
    const untilMs = isHealthy && this.isPushedTo ? Date.now() - this.#timing.graceMs : Number.POSITIVE_INFINITY;
    const sinceMs = this.#sweptToMs || Number(this.#host.recall("origin"));
    const activeAtMs = (room: Room) => Date.parse(room.lastActivity);
    const rooms = await this.#api.list<Room>("rooms", { sortBy: "lastactivity" }, (room) => activeAtMs(room) > sinceMs);
    for (const room of rooms.filter((room) => activeAtMs(room) > this.#cursorOf(room.id))) {
      const taken = await this.#take(await this.#unread(room, untilMs), me);
      if (taken.some(({ created }) => Date.parse(created) > this.#healthySinceMs)) this.#missesWebhooks = true;
    }
    // Never past a time that Webex itself has named: our clock may be ahead of its.
    if (rooms[0]) this.#sweptToMs = Math.min(activeAtMs(rooms[0]), untilMs - 1);

    const targetUrl = this.#settings.relay ? undefined : this.#host.webhookUrl();
    if (targetUrl) await registerWebhooks(this.#api, { targetUrl, secret: this.#secret }, !this.#registered);
    this.#registered = targetUrl !== undefined;
    if (!isHealthy || !this.isPushedTo) this.#healthySinceMs = Date.now();
    this.#health = { state: "ok" };
  }

  #cursorOf(roomId: string): number {
    return Number(this.#host.recall(`room:${roomId}`) ?? this.#host.recall("origin"));
  }

  /** Oldest first. In a space, a bot may list only the messages that mention it. */
  async #unread({ id, type }: Pick<Room, "id" | "type">, beforeMs: number): Promise<Message[]> {
    const query = { roomId: id, ...(type === "group" && { mentionedPeople: "me" }) };
    const cursorMs = this.#cursorOf(id);
    const isUnread = ({ created }: Message) => Date.parse(created) > cursorMs;
    const unread = (await this.#api.list("messages", query, isUnread).catch(absent)) ?? [];
    return unread.filter(({ created }) => Date.parse(created) < beforeMs).reverse();
  }

  /** Stores one room's messages with its cursor, and returns those that someone else wrote. */
  async #take(messages: Message[], me: Person): Promise<Message[]> {
    const last = messages.at(-1);
    if (!last) return [];
    const inbound = [];
    for (const message of messages) inbound.push(await this.#translator.fromMessage(message, me));
    const cursorMs = Math.max(this.#cursorOf(last.roomId), Date.parse(last.created));
    this.#store(inbound, { [`room:${last.roomId}`]: String(cursorMs) });
    return messages.filter(({ personId }) => personId !== me.id);
  }

  #store(messages: (InboundMessage | undefined)[], state?: Record<string, string>): void {
    const said = messages.filter((message) => message !== undefined);
    try {
      this.#host.receive(said, state);
    } catch (cause) {
      throw new UserError("unavailable", NOT_STORED, { cause });
    }
  }

  #reportFailure(error: unknown): void {
    if (this.#stopping.signal.aborted) return;
    const isFatal = hasStatus(error, 401);
    const problem = isFatal ? BAD_TOKEN : explain(error);
    if (problem !== this.#health.problem) this.#host.log.warn({ err: error }, problem);
    this.#health = { state: isFatal ? "failed" : "degraded", problem };
    this.#healthySinceMs = Number.POSITIVE_INFINITY;
  }
}

function explain(error: unknown): string {
  if (error instanceof UserError) return error.message;
  const cause = error instanceof WebexError ? error.message : "Webex's answer could not be read";
  return `${cause}, so messages may not arrive: check the network, \`apiUrl\` and \`node.publicUrl\` if it lasts.`;
}
