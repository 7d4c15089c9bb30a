// Webhooks by way of RabbitMQ, for a gateway that nothing can reach: each message is a raw body with its signature.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConsumeMessage } from "amqplib";
import type { WebexSettings } from "../../config/schema/webex.ts";
import { UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";

type Settings = NonNullable<WebexSettings["relay"]>;
type Accept = (body: Buffer, signature: string) => Promise<void>;

const RETRY_MS = 2000;
const CONNECT_TIMEOUT_MS = 10_000;
const NO_BROKER =
  "The RabbitMQ relay cannot be read, so messages are late: check the broker and `channels.webex.relay`.";

function signatureOf({ properties }: ConsumeMessage): string {
  const header = Object.entries(properties.headers ?? {}).find(([name]) => name.toLowerCase() === "x-spark-signature");
  return String(header?.[1] ?? "");
}

export class Relay {
  isConsuming = false;
  problem: string | undefined;
  readonly #settings: Settings;
  readonly #accept: Accept;
  readonly #log: Logger;
  readonly #stopping = new AbortController();

  constructor(settings: Settings, accept: Accept, log: Logger) {
    this.#settings = settings;
    this.#accept = accept;
    this.#log = log;
  }

  /** Our own loop, since the library's recovery covers neither a closed channel nor a deleted queue. */
  async run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const error = await this.#consume().catch((cause: unknown) => cause);
      this.isConsuming = false;
      if (signal.aborted) return;
      if (!this.problem) this.#log.warn({ err: error }, NO_BROKER);
      this.problem = NO_BROKER;
      await this.#pause();
    }
  }

  stop(): void {
    this.#stopping.abort();
  }

  #pause(): Promise<void> {
    return sleep(RETRY_MS, undefined, { signal: this.#stopping.signal }).catch(() => {});
  }

  /** Returns when the connection is lost. What was not acknowledged by then goes back to the queue. */
  async #consume(): Promise<void> {
    const { connect } = await import("amqplib");
    const { password, queue } = this.#settings;
    const url = new URL(this.#settings.url);
    if (password) url.password = encodeURIComponent(password);
    if (!url.searchParams.has("heartbeat")) url.searchParams.set("heartbeat", "15");
    const connection = await connect(url.href, { timeout: CONNECT_TIMEOUT_MS });
    connection.on("error", () => {});
    try {
      const channel = (await connection.createChannel()).on("error", () => {});
      await channel.assertQueue(queue, { durable: true });
      await channel.prefetch(1);
      const settle = async (message: ConsumeMessage | null) => {
        if (!message) return channel.close();
        if (await this.#handle(message)) channel.ack(message);
        else channel.nack(message);
      };
      await channel.consume(queue, (message) => void settle(message).catch(() => {}));
      this.isConsuming = true;
      this.problem = undefined;
      await once(channel, "close", { signal: this.#stopping.signal });
    } finally {
      await connection.close().catch(() => {});
    }
  }

  /** False when the message has to come again. */
  async #handle(message: ConsumeMessage): Promise<boolean> {
    try {
      await this.#accept(message.content, signatureOf(message));
      return true;
    } catch (error) {
      const isForged = error instanceof UserError && error.code === "unauthorized";
      if (isForged) this.#log.warn("Dropped a relayed webhook whose X-Spark-Signature is missing or wrong");
      else await this.#pause();
      return isForged;
    }
  }
}
