import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, GrammyError } from "grammy";
import type { Message, Update, User } from "grammy/types";
import type { ChannelHealth, ChannelHost, InboundMessage } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { BAD_TOKEN, describeFailure, isBadToken, retryAfterMs } from "./failures.ts";
import { toInbound } from "./inbound.ts";

export interface PollTiming {
  pollSeconds: number;
  /** How long an answer may be overdue before the request counts as hung. */
  graceMs: number;
  firstRetryMs: number;
  maxRetryMs: number;
}

/** grammy types its signals with a polyfill's class, and works with Node's own. */
type ApiSignal = Parameters<Api["getMe"]>[0];

const DEFAULT_TIMING: PollTiming = { pollSeconds: 15, graceMs: 8000, firstRetryMs: 500, maxRetryMs: 30_000 };
const MAX_MENU_COMMANDS = 100;

class StoreFailure extends Error {}

/** Long-polls one bot. An update is confirmed by the next poll's offset, which moves only once it is stored. */
export class Receiver {
  readonly #api: Api;
  readonly #host: ChannelHost;
  readonly #timing: PollTiming;
  #health: ChannelHealth = { state: "connecting" };
  #stopping = new AbortController();
  #running?: Promise<void>;
  #me?: User;
  #menuPublished = false;

  constructor(api: Api, host: ChannelHost, timing = DEFAULT_TIMING) {
    this.#api = api;
    this.#host = host;
    this.#timing = timing;
  }

  health(): ChannelHealth {
    return { ...this.#health, handle: this.#me && `@${this.#me.username}` };
  }

  start(): void {
    if (this.#running) return;
    this.#stopping = new AbortController();
    // Each press in a batch is answered by a call of its own.
    setMaxListeners(0, this.#stopping.signal);
    this.#running = this.#run(this.#stopping.signal);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
    this.#running = undefined;
  }

  async #run(stopped: AbortSignal): Promise<void> {
    const { pollSeconds, firstRetryMs, maxRetryMs } = this.#timing;
    let failures = 0;
    // A poll that returns at once shows soonest that receiving works.
    let waitSeconds = 0;
    while (!stopped.aborted) {
      try {
        await this.#poll(waitSeconds);
        this.#report({ state: "ok" });
        failures = 0;
        waitSeconds = pollSeconds;
      } catch (error) {
        if (stopped.aborted) return;
        if (isBadToken(error)) return this.#report({ state: "failed", problem: BAD_TOKEN });
        this.#report({ state: "degraded", problem: explain(error) });
        // Only a full-length poll shows that a rival has gone.
        waitSeconds = isConflict(error) ? pollSeconds : 0;
        const backoffMs = Math.min(maxRetryMs, firstRetryMs * 2 ** failures++);
        await sleep(retryAfterMs(error) ?? backoffMs, undefined, { signal: stopped }).catch(() => {});
      }
    }
  }

  async #poll(waitSeconds: number): Promise<void> {
    this.#me ??= await this.#watched(0, (signal) => this.#api.getMe(signal));
    const cursorKey = `offset:${this.#me.id}`;
    const offset = Number(this.#host.recall(cursorKey) ?? 0);
    const updates = await this.#watched(waitSeconds, (signal) =>
      this.#api.getUpdates({ offset, timeout: waitSeconds, allowed_updates: ["message", "callback_query"] }, signal),
    );
    try {
      this.#store(updates, this.#me, cursorKey);
    } catch (error) {
      this.#host.log.error({ err: error }, "could not store Telegram messages");
      throw new StoreFailure();
    }
    for (const { callback_query: press } of updates) {
      if (press) void this.#bestEffort((signal) => this.#api.answerCallbackQuery(press.id, {}, signal));
    }
    if (!this.#menuPublished) void this.#publishMenu();
  }

  #store(updates: Update[], me: User, cursorKey: string): void {
    const last = updates.at(-1);
    if (!last) return;
    const messages: InboundMessage[] = [];
    for (const update of updates) {
      const { move, message } = this.#read(update, me);
      if (move) {
        // What was said before the move is stored first, so that it moves too.
        this.#host.receive(messages.splice(0));
        this.#host.chatMoved(...move);
      }
      if (message) messages.push(message);
    }
    // From this batch, not the highest ever seen: ids restart after an idle week.
    this.#host.receive(messages, { [cursorKey]: String(last.update_id + 1) });
  }

  /** One unreadable update must not block all that follow it. */
  #read(update: Update, me: User) {
    const commandNames = () => this.#host.commands().map(({ name }) => name);
    try {
      return {
        move: update.message && migrationOf(update.message),
        message: toInbound(update, { me, commandNames }),
      };
    } catch (error) {
      this.#host.log.error({ err: error, updateId: update.update_id }, "skipped an unreadable Telegram update");
      return {};
    }
  }

  async #publishMenu(): Promise<void> {
    this.#menuPublished = true;
    await this.#bestEffort(async (signal) => {
      const commands = this.#host
        .commands()
        .filter(({ name }) => /^[a-z0-9_]{1,32}$/.test(name))
        .slice(0, MAX_MENU_COMMANDS)
        .map(({ name, summary }) => ({ command: name, description: clip(summary || name, 256) }));
      await this.#api.setMyCommands(commands, {}, signal).catch((error: unknown) => {
        // An outage is tried again after the next poll; a refusal is not.
        this.#menuPublished = error instanceof GrammyError && error.error_code < 500;
        throw error;
      });
    });
  }

  async #bestEffort(call: (signal: ApiSignal) => Promise<unknown>): Promise<void> {
    try {
      await this.#watched(0, call);
    } catch (error) {
      this.#host.log.debug({ reason: describeFailure(error) }, "an optional Telegram call failed");
    }
  }

  /** Ends a call when it is overdue, or when we stop. */
  async #watched<T>(waitSeconds: number, call: (signal: ApiSignal) => Promise<T>): Promise<T> {
    const stopped = this.#stopping.signal;
    stopped.throwIfAborted();
    const request = new AbortController();
    const abort = () => request.abort();
    const watchdog = setTimeout(abort, waitSeconds * 1000 + this.#timing.graceMs);
    stopped.addEventListener("abort", abort);
    try {
      return await call(request.signal as unknown as ApiSignal);
    } finally {
      clearTimeout(watchdog);
      stopped.removeEventListener("abort", abort);
    }
  }

  #report(health: ChannelHealth): void {
    if (health.problem && health.problem !== this.#health.problem) this.#host.log.warn(health.problem);
    if (!health.problem && this.#health.problem) this.#host.log.info("Telegram is delivering messages again.");
    this.#health = health;
  }
}

/** Both the old chat and the new one announce a move. */
function migrationOf(message: Message): [from: string, to: string] | undefined {
  const { chat, migrate_from_chat_id: from = chat.id, migrate_to_chat_id: to = chat.id } = message;
  return from === to ? undefined : [String(from), String(to)];
}

function isConflict(error: unknown): error is GrammyError {
  return error instanceof GrammyError && error.error_code === 409;
}

function explain(error: unknown): string {
  if (error instanceof StoreFailure) {
    return "Messages cannot be stored and are waiting at Telegram: check the gateway's disk space.";
  }
  if (!isConflict(error)) {
    return `${describeFailure(error)}, so no messages arrive: check the network and \`apiUrl\` if it lasts.`;
  }
  return /webhook/i.test(error.description)
    ? "This bot's messages go to a webhook: remove it with the Bot API's deleteWebhook, or use another bot."
    : "Another program is reading this bot's messages: stop it, or give this gateway a bot of its own.";
}
