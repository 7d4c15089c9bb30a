import { type Api, GrammyError } from "grammy";
import type { Message, Update, User } from "grammy/types";
import type { ChannelHealth, ChannelHost, InboundMessage } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { Connection, DEFAULT_RETRIES, type RetryTiming, type Trouble } from "../connection.ts";
import { BAD_TOKEN, describeFailure, isBadToken, retryAfterMs } from "./failures.ts";
import { toInbound } from "./inbound.ts";

export interface PollTiming extends RetryTiming {
  pollSeconds: number;
  /** How long an answer may be overdue before the request counts as hung. */
  graceMs: number;
}

/** grammy types its signals with a polyfill's class, and works with Node's own. */
type ApiSignal = Parameters<Api["getMe"]>[0];

const DEFAULT_TIMING: PollTiming = { pollSeconds: 15, graceMs: 8000, ...DEFAULT_RETRIES };
const MAX_MENU_COMMANDS = 100;

/** Long-polls one bot. An update is confirmed by the next poll's offset, which moves only once it is stored. */
export class Receiver {
  readonly #api: Api;
  readonly #host: ChannelHost;
  readonly #timing: PollTiming;
  readonly #connection: Connection;
  #me?: User;
  #menuPublished = false;
  /** A poll that returns at once shows soonest that receiving works. */
  #waitSeconds = 0;

  constructor(api: Api, host: ChannelHost, timing = DEFAULT_TIMING) {
    this.#api = api;
    this.#host = host;
    this.#timing = timing;
    const receive = () => this.#receive();
    this.#connection = new Connection({ platform: "Telegram", receive, diagnose }, host, timing);
  }

  health(): ChannelHealth {
    return { ...this.#connection.health, handle: this.#me && `@${this.#me.username}` };
  }

  start(): void {
    this.#connection.start();
  }

  stop(): Promise<void> {
    return this.#connection.stop();
  }

  async #receive(): Promise<void> {
    try {
      await this.#poll(this.#waitSeconds);
      this.#connection.working();
      this.#waitSeconds = this.#timing.pollSeconds;
    } catch (error) {
      // Only a full-length poll shows that a rival has gone.
      this.#waitSeconds = isConflict(error) ? this.#timing.pollSeconds : 0;
      throw error;
    }
  }

  async #poll(waitSeconds: number): Promise<void> {
    this.#me ??= await this.#watched(0, (signal) => this.#api.getMe(signal));
    const cursorKey = `offset:${this.#me.id}`;
    const offset = Number(this.#host.recall(cursorKey) ?? 0);
    const updates = await this.#watched(waitSeconds, (signal) =>
      this.#api.getUpdates({ offset, timeout: waitSeconds, allowed_updates: ["message", "callback_query"] }, signal),
    );
    const me = this.#me;
    this.#connection.storing(() => this.#store(updates, me, cursorKey));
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
    const stopped = this.#connection.stopped;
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
}

/** Both the old chat and the new one announce a move. */
function migrationOf(message: Message): [from: string, to: string] | undefined {
  const { chat, migrate_from_chat_id: from = chat.id, migrate_to_chat_id: to = chat.id } = message;
  return from === to ? undefined : [String(from), String(to)];
}

function isConflict(error: unknown): error is GrammyError {
  return error instanceof GrammyError && error.error_code === 409;
}

function diagnose(error: unknown): Trouble {
  if (isBadToken(error)) return { problem: BAD_TOKEN, fatal: true };
  return { problem: explain(error), retryAfterMs: retryAfterMs(error) };
}

function explain(error: unknown): string {
  if (!isConflict(error)) {
    return `${describeFailure(error)}, so no messages arrive: check the network and \`apiUrl\` if it lasts.`;
  }
  return /webhook/i.test(error.description)
    ? "This bot's messages go to a webhook: remove it with the Bot API's deleteWebhook, or use another bot."
    : "Another program is reading this bot's messages: stop it, or give this gateway a bot of its own.";
}
