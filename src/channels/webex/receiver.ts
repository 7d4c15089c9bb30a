import { createHmac } from "node:crypto";
import type { WebexSettings } from "../../config/schema/webex.ts";
import { unlessAborted } from "../../core/async.ts";
import type { ChannelHealth, ChannelHost } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { Connection } from "../connection.ts";
import { skipUnreadable } from "../inbound.ts";
import { absent, explain, type Message, type Person, type WebexApi } from "./api.ts";
import { type Press, Translator } from "./inbound.ts";
import { readWebhook, registerWebhooks, type WebhookEvent } from "./webhooks.ts";

/** Between sweeps: with webhooks, and without them. A webhook has `graceMs` to come first. */
const TIMING = { sweepMs: 60_000, pollMs: 5000, graceMs: 15_000, firstRetryMs: 2000, maxRetryMs: 30_000 };
export type Timing = typeof TIMING;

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
export class Receiver extends Connection {
  protected readonly platform = "Webex";
  protected readonly explain = explain;
  readonly #settings: WebexSettings;
  readonly #timing: Timing;
  readonly #api: WebexApi;
  readonly #translator: Translator;
  readonly #secret: string;
  /** The last task of each room. */
  readonly #work = new Map<string, Promise<unknown>>();
  #me: Person | undefined;
  #registered = false;
  #sweptToMs = 0;
  #healthySinceMs = Number.POSITIVE_INFINITY;
  #missesWebhooks = false;

  constructor(api: WebexApi, settings: WebexSettings, host: ChannelHost, timing = TIMING) {
    super(host, timing);
    this.#api = api;
    this.#settings = settings;
    this.#timing = timing;
    this.#translator = new Translator(this.#api);
    this.#secret = settings.webhookSecret ?? createHmac("sha256", settings.token).update("webhooks").digest("hex");
  }

  get isPushedTo(): boolean {
    return Boolean(this.#settings.relay ?? this.host.webhookUrl());
  }

  override health(): ChannelHealth {
    const health = super.health();
    const isDeaf = health.state === "ok" && this.#missesWebhooks && this.isPushedTo;
    return isDeaf ? { ...health, state: "degraded", problem: NOT_PUSHED } : health;
  }

  protected async receive(): Promise<void> {
    await unlessAborted(this.#sweep(), this.stopped);
    await this.pause(this.isPushedTo ? this.#timing.sweepMs : this.#timing.pollMs);
  }

  async accept(body: Buffer, signature: string): Promise<void> {
    const event = readWebhook(body, signature, this.#secret);
    if (!event) return;
    await this.#inTurn(event.data.roomId ?? "", () => this.#fetch(event)).catch((error) => {
      if (!this.stopped.aborted) this.reportFailure(error);
      throw new UserError("unavailable", "The event could not be fetched from Webex and stored.");
    });
  }

  /** One at a time in each room, so that its messages are stored in order and no room waits for another. */
  #inTurn<Result>(roomId: string, task: () => Promise<Result>): Promise<Result> {
    const done = Promise.resolve(this.#work.get(roomId)).then(task, task);
    this.#work.set(roomId, done);
    return done;
  }

  async #identify(): Promise<Person> {
    // What was said before the gateway first ran is nobody's order.
    if (!this.host.recall("origin")) this.store([], { origin: String(Date.now()) });
    this.#me ??= await this.#api.get<Person>("people", "me");
    this.handle = this.#me.emails?.[0];
    return this.#me;
  }

  async #fetch({ resource, data }: WebhookEvent): Promise<void> {
    const me = await this.#identify();
    this.#missesWebhooks = false;
    if (data.personId === me.id) return;
    if (resource === "attachmentActions") {
      const press = await this.#api.get<Press>("attachment/actions", data.id).catch(absent);
      const inbound = press && (await this.#translator.fromPress(press));
      return this.store(inbound ? [inbound] : []);
    }
    const message = await this.#api.get<Message>("messages", data.id).catch(absent);
    if (!message) return;
    const earlier = await this.#unread({ id: message.roomId, type: message.roomType }, Date.parse(message.created));
    await this.#take([...earlier, message], me);
  }

  async #sweep(): Promise<void> {
    const me = await this.#identify();
    const isHealthy = super.health().state === "ok";
    if (!isHealthy) this.#healthySinceMs = Number.POSITIVE_INFINITY;
    const untilMs = isHealthy && this.isPushedTo ? Date.now() - this.#timing.graceMs : Number.POSITIVE_INFINITY;
    const sinceMs = this.#sweptToMs || Number(this.host.recall("origin"));
    const activeAtMs = (room: Room) => Date.parse(room.lastActivity);
    const rooms = await this.#api.list<Room>("rooms", { sortBy: "lastactivity" }, (room) => activeAtMs(room) > sinceMs);
    for (const room of rooms.filter((room) => activeAtMs(room) > this.#cursorOf(room.id))) {
      const taken = await this.#inTurn(room.id, async () => this.#take(await this.#unread(room, untilMs), me));
      if (taken.some(({ created }) => Date.parse(created) > this.#healthySinceMs)) this.#missesWebhooks = true;
    }
    // Never past a time that Webex itself has named: our clock may be ahead of its.
    if (rooms[0]) this.#sweptToMs = Math.min(activeAtMs(rooms[0]), untilMs - 1);

    // The account may have been restarted with another secret.
    this.stopped.throwIfAborted();
    const targetUrl = this.#settings.relay ? undefined : this.host.webhookUrl();
    if (targetUrl) await registerWebhooks(this.#api, { targetUrl, secret: this.#secret }, !this.#registered);
    this.#registered = targetUrl !== undefined;
    if (!isHealthy || !this.isPushedTo) this.#healthySinceMs = Date.now();
    this.working();
  }

  #cursorOf(roomId: string): number {
    return Number(this.host.recall(`room:${roomId}`) ?? this.host.recall("origin"));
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
    for (const message of messages) {
      inbound.push(await this.#translator.fromMessage(message, me).catch((error) => skipUnreadable(this.host, error)));
    }
    this.stopped.throwIfAborted();
    const cursorMs = Math.max(this.#cursorOf(last.roomId), Date.parse(last.created));
    const said = inbound.filter((message) => message !== undefined);
    this.store(said, { [`room:${last.roomId}`]: String(cursorMs) });
    return messages.filter(({ personId }) => personId !== me.id);
  }
}
