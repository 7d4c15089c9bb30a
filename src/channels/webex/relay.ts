// Webhooks by way of RabbitMQ, for a gateway that nothing can reach: each message is a raw body with its signature.
import { once } from "node:events";
import type { ConsumeMessage } from "amqplib";
import type { WebexSettings } from "../../config/schema/webex.ts";
import { unlessAborted } from "../../core/async.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { Connection } from "../connection.ts";
import { Failure } from "../failure.ts";
import type { Receiver } from "./receiver.ts";

type Settings = NonNullable<WebexSettings["relay"]>;

const RETRY_MS = 2000;
const CONNECT_TIMEOUT_MS = 10_000;

function explain(error: unknown): Failure {
  const remedy = "check the broker and `channels.webex.relay`";
  return new Failure(`The RabbitMQ relay cannot be read (${messageOf(error)}), so messages are late`, { remedy });
}

function signatureOf({ properties }: ConsumeMessage): string {
  const header = Object.entries(properties.headers ?? {}).find(([name]) => name.toLowerCase() === "x-spark-signature");
  return String(header?.[1] ?? "");
}

/** The library's own recovery covers neither a closed channel nor a deleted queue. */
export class Relay extends Connection {
  protected readonly platform = "RabbitMQ";
  protected readonly explain = explain;
  readonly #settings: Settings;
  readonly #receiver: Receiver;

  constructor(settings: Settings, receiver: Receiver) {
    super(receiver.host, { firstRetryMs: RETRY_MS, maxRetryMs: RETRY_MS });
    this.#settings = settings;
    this.#receiver = receiver;
  }

  protected receive(): Promise<void> {
    return unlessAborted(this.#consume(), this.stopped);
  }

  /** Rejects when the connection is lost. What was not acknowledged by then goes back to the queue. */
  async #consume(): Promise<never> {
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
      this.working();
      await once(channel, "close", { signal: this.stopped });
      throw new Error("the channel closed");
    } finally {
      await connection.close().catch(() => {});
    }
  }

  /** False when the message has to come again. */
  async #handle(message: ConsumeMessage): Promise<boolean> {
    try {
      await this.#receiver.accept(message.content, signatureOf(message));
      return true;
    } catch (error) {
      const isForged = error instanceof UserError && error.code === "unauthorized";
      if (isForged) this.host.log.warn("Dropped a relayed webhook whose X-Spark-Signature is missing or wrong");
      else await this.pause(RETRY_MS);
      return isForged;
    }
  }
}
