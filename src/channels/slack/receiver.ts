import { SocketModeClient } from "@slack/socket-mode";
import type { WebClient } from "@slack/web-api";
import type { SlackSettings } from "../../config/schema/slack.ts";
import { unlessAborted } from "../../core/async.ts";
import type { ChannelHost } from "../../core/channel.ts";
import { Connection, type Retries, SocketClosed } from "../connection.ts";
import { Failure } from "../failure.ts";
import { clientOptions, errorCodeOf, explain, silentLogger } from "./client.ts";
import { History } from "./history.ts";
import { type Press, type SlackMessage, Translator } from "./inbound.ts";

interface Envelope {
  type: string;
  body?: Press & { event?: SlackMessage & { type: string; channel: string } };
  ack(): Promise<void>;
}

const BAD_APP_TOKEN = new Failure("Slack rejected the app token", {
  remedy: "turn on Socket Mode, and put an xapp- token with `connections:write` in this account's `appToken` setting",
  verdict: "fatal",
});

/** Holds one Socket Mode connection at a time. An envelope is acknowledged only once it is stored. */
export class Receiver extends Connection {
  protected readonly platform = "Slack";
  protected readonly explain = explain;
  readonly #web: WebClient;
  readonly #settings: SlackSettings;
  readonly #translator: Translator;

  constructor(web: WebClient, settings: SlackSettings, host: ChannelHost, timing?: Retries) {
    super(host, timing);
    this.#web = web;
    this.#settings = settings;
    this.#translator = new Translator(web, host);
  }

  protected async receive(): Promise<void> {
    const me = await unlessAborted(this.#web.auth.test(), this.stopped);
    if (!me) return;
    this.#translator.self = { userId: me.user_id, botId: me.bot_id, teamId: me.team_id };
    this.handle = `@${me.user}`;

    const closing = new AbortController();
    const { signal } = closing;
    const history = new History({ web: this.#web, connection: this, translator: this.#translator, signal });
    const socket = new SocketModeClient({
      appToken: this.#settings.appToken,
      // The library's own reconnecting ends in an unhandled rejection when the network is down.
      autoReconnectEnabled: false,
      logger: silentLogger,
      clientOptions: clientOptions(this.#settings.apiUrl),
    });
    try {
      await unlessAborted(this.#listen(socket, history), this.stopped);
    } finally {
      closing.abort();
      await socket.disconnect();
    }
  }

  /** Rejects when the socket closes or an envelope cannot be stored. Slack sends that one again. */
  #listen(socket: SocketModeClient, history: History): Promise<never> {
    return new Promise((_resolve, reject) => {
      // One for each chat, so that a chat whose history is slow to read holds back no other.
      const queues = new Map<string | undefined, Promise<void>>();
      socket.on("disconnected", () => reject(new SocketClosed("Slack")));
      socket.on("slack_event", (envelope: Envelope) => {
        // A press does not wait behind messages: Slack gives it three seconds, and no second try.
        if (envelope.type === "interactive") return void this.#acceptPress(envelope).catch(reject);
        const chat = envelope.body?.event?.channel;
        const queue = Promise.resolve(queues.get(chat)).then(() => this.#acceptEvent(envelope, history));
        queues.set(chat, queue);
        queue.catch(reject);
      });
      socket
        .start()
        .catch((error: unknown) => {
          const isRejected = explain(error).facts.verdict === "fatal" || errorCodeOf(error) === "missing_scope";
          throw isRejected ? BAD_APP_TOKEN : error;
        })
        .then(() => {
          this.working();
          return history.catchUpEverywhere();
        })
        .catch(reject);
    });
  }

  async #acceptEvent({ body, ack }: Envelope, history: History): Promise<void> {
    const event = body?.event;
    if (event?.type === "message" || event?.type === "app_mention") await history.acceptLive(event.channel, event);
    await ack();
    // The socket has a token of its own, and stays open when the bot's is revoked.
    if (event?.type === "tokens_revoked" || event?.type === "app_uninstalled") await this.#web.auth.test();
  }

  async #acceptPress({ body, ack }: Envelope): Promise<void> {
    const message = body && (await this.#translator.fromPress(body));
    if (message) this.store([message]);
    await ack();
  }
}
