import { SocketModeClient } from "@slack/socket-mode";
import type { WebClient } from "@slack/web-api";
import type { SlackSettings } from "../../config/schema/slack.ts";
import { unlessAborted } from "../../core/async.ts";
import type { ChannelHealth, ChannelHost } from "../../core/channel.ts";
import { Connection, type RetryTiming, SocketClosed } from "../connection.ts";
import { AppTokenRefused, clientOptions, diagnose, isBadToken, refusalOf, silentLogger } from "./client.ts";
import { History } from "./history.ts";
import { type Press, type SlackMessage, Translator } from "./inbound.ts";

interface Envelope {
  type: string;
  body?: Press & { event?: SlackMessage & { type: string; channel: string } };
  ack(): Promise<void>;
}

/** Holds one Socket Mode connection at a time. An envelope is acknowledged only once it is stored. */
export class Receiver {
  readonly connection: Connection;
  readonly #web: WebClient;
  readonly #settings: SlackSettings;
  readonly #host: ChannelHost;
  readonly #translator: Translator;
  #handle?: string;

  constructor(web: WebClient, settings: SlackSettings, host: ChannelHost, timing?: RetryTiming) {
    this.#web = web;
    this.#settings = settings;
    this.#host = host;
    this.#translator = new Translator(web, host);
    const receive = (stopped: AbortSignal) => this.#hold(stopped);
    this.connection = new Connection({ platform: "Slack", receive, diagnose }, host, timing);
  }

  health(): ChannelHealth {
    return { ...this.connection.health, handle: this.#handle };
  }

  async #hold(stopped: AbortSignal): Promise<void> {
    const me = await unlessAborted(this.#web.auth.test(), stopped);
    if (!me) return;
    this.#translator.self = { userId: me.user_id, botId: me.bot_id, teamId: me.team_id };
    this.#handle = `@${me.user}`;

    const closing = new AbortController();
    const parts = { web: this.#web, host: this.#host, connection: this.connection, translator: this.#translator };
    const history = new History({ ...parts, signal: closing.signal });
    const socket = new SocketModeClient({
      appToken: this.#settings.appToken,
      // The library's own reconnecting ends in an unhandled rejection when the network is down.
      autoReconnectEnabled: false,
      logger: silentLogger,
      clientOptions: clientOptions(this.#settings.apiUrl),
    });
    try {
      await unlessAborted(this.#listen(socket, history), stopped);
    } finally {
      closing.abort();
      await socket.disconnect();
    }
  }

  /** Rejects when the socket closes or an envelope cannot be stored. Slack sends that one again. */
  #listen(socket: SocketModeClient, history: History): Promise<never> {
    return new Promise((_resolve, reject) => {
      let queue = Promise.resolve();
      socket.on("disconnected", () => reject(new SocketClosed()));
      socket.on("slack_event", (envelope: Envelope) => {
        // A press does not wait behind messages: Slack gives it three seconds, and no second try.
        if (envelope.type === "interactive") return void this.#acceptPress(envelope).catch(reject);
        queue = queue.then(() => this.#acceptEvent(envelope, history));
        queue.catch(reject);
      });
      socket
        .start()
        .catch((error: unknown) => {
          throw isBadToken(error) || refusalOf(error) === "missing_scope" ? new AppTokenRefused() : error;
        })
        .then(() => {
          this.connection.working();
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
    if (message) this.connection.store([message]);
    await ack();
  }
}
