import type { Api } from "grammy";
import type { Message, Update, User } from "grammy/types";
import type { ChannelHost, InboundMessage } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { Connection, RETRIES } from "../connection.ts";
import { hasStatus } from "../failure.ts";
import { unlessUnreadable } from "../inbound.ts";
import { explain } from "./failures.ts";
import { toInbound } from "./inbound.ts";

/** `graceMs`: how long an answer may be overdue before the request counts as hung. */
const TIMING = { pollSeconds: 15, graceMs: 8000, ...RETRIES };
export type PollTiming = typeof TIMING;

/** grammy types its signals with a polyfill's class, and works with Node's own. */
type ApiSignal = Parameters<Api["getMe"]>[0];

const MAX_MENU_COMMANDS = 100;

/** Long-polls one bot. An update is confirmed by the next poll's offset, which moves only once it is stored. */
export class Receiver extends Connection {
  protected readonly platform = "Telegram";
  protected readonly explain = explain;
  readonly #api: Api;
  readonly #timing: PollTiming;
  #me?: User;
  #menuPublished = false;
  /** A poll that returns at once shows soonest that receiving works. */
  #waitSeconds = 0;

  constructor(api: Api, host: ChannelHost, timing = TIMING) {
    super(host, timing);
    this.#api = api;
    this.#timing = timing;
  }

  protected async receive(): Promise<void> {
    try {
      await this.#poll(this.#waitSeconds);
      this.working();
      this.#waitSeconds = this.#timing.pollSeconds;
    } catch (error) {
      // Only a full-length poll shows that a rival has gone.
      this.#waitSeconds = hasStatus(explain(error), 409) ? this.#timing.pollSeconds : 0;
      throw error;
    }
  }

  async #poll(waitSeconds: number): Promise<void> {
    this.#me ??= await this.#watched(0, (signal) => this.#api.getMe(signal));
    const me = this.#me;
    this.handle = `@${me.username}`;
    const cursorKey = `offset:${me.id}`;
    const offset = Number(this.host.recall(cursorKey) ?? 0);
    const updates = await this.#watched(waitSeconds, (signal) =>
      this.#api.getUpdates({ offset, timeout: waitSeconds, allowed_updates: ["message", "callback_query"] }, signal),
    );
    this.storing(() => this.#store(updates, me, cursorKey));
    for (const { callback_query: press } of updates) {
      if (press) void this.#bestEffort((signal) => this.#api.answerCallbackQuery(press.id, {}, signal));
    }
    if (!this.#menuPublished) void this.#publishMenu();
  }

  #store(updates: Update[], me: User, cursorKey: string): void {
    const last = updates.at(-1);
    if (!last) return;
    const messages: InboundMessage[] = [];
    const commandNames = () => this.host.commands().map(({ name }) => name);
    for (const update of updates) {
      const move = unlessUnreadable(this.host, () => update.message && migrationOf(update.message));
      const message = unlessUnreadable(this.host, () => toInbound(update, { me, commandNames }));
      if (move) {
        // What was said before the move is stored first, so that it moves too.
        this.host.receive(messages.splice(0));
        this.host.chatMoved(...move);
      }
      if (message) messages.push(message);
    }
    // From this batch, not the highest ever seen: ids restart after an idle week.
    this.host.receive(messages, { [cursorKey]: String(last.update_id + 1) });
  }

  async #publishMenu(): Promise<void> {
    this.#menuPublished = true;
    const commands = this.host
      .commands()
      .filter(({ name }) => /^[a-z0-9_]{1,32}$/.test(name))
      .slice(0, MAX_MENU_COMMANDS)
      .map(({ name, summary }) => ({ command: name, description: clip(summary || name, 256) }));
    const failure = await this.#bestEffort((signal) => this.#api.setMyCommands(commands, {}, signal));
    // An outage is tried again after the next poll; a refusal is not.
    this.#menuPublished = !failure || failure.facts.verdict === "refused";
  }

  async #bestEffort(call: (signal: ApiSignal) => Promise<unknown>) {
    const failure = await this.#watched(0, call).then(() => undefined, explain);
    if (failure) this.host.log.debug({ reason: failure.message }, "An optional Telegram call failed");
    return failure;
  }

  /** Ends a call when it is overdue, or when we stop. */
  async #watched<T>(waitSeconds: number, call: (signal: ApiSignal) => Promise<T>): Promise<T> {
    const { stopped } = this;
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
