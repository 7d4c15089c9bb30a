// The NATS side: one work-queue stream that holds every machine's mailbox, and one key-value bucket of leases.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { AckPolicy, type JetStreamClient, type JsMsg, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { type KV, type KvEntry, Kvm } from "@nats-io/kv";
import { connect, credsAuthenticator, type MsgHdrs, type NatsConnection, nanos } from "@nats-io/transport-node";
import { resolvePath } from "../../config/config.ts";
import type { WorkerSettings } from "../../config/schema/workers.ts";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";

const RECONNECT_MS = 250;
const REQUEST_TIMEOUT_MS = 3000;
const HEADER_ROOM_BYTES = 1024;
/** After this long the broker drops what a dead machine never collected. */
export const MAIL_LIFE_MS = 900_000;
const LOOPBACK = /^nats:\/\/(localhost|127(\.\d+){3}|\[::1\])(:|\/|$)/i;

export interface BrokerParts {
  settings: WorkerSettings;
  /** Where relative paths in the settings begin. */
  folder: string;
  log: Logger;
  /** The name of this machine's mailbox and lease. */
  key: string;
  /** Before the mailbox is read. It may throw to refuse. */
  onConnect(leases: KV): Promise<void>;
  onMail(mail: JsMsg): void;
  onLease(entry: KvEntry): void;
}

/** The client's parser wants a line feed, and no other line end, after each line. */
function readCreds(path: string): Buffer {
  return Buffer.from(`${readFileSync(path, "utf8").replaceAll("\r\n", "\n")}\n`);
}

function optionsOf({ settings, folder }: BrokerParts) {
  const { url, user, password, token, credsFile, leaseSeconds } = settings;
  const tls = settings.tls ?? !url.every((each) => LOOPBACK.test(each));
  const files = Object.entries(typeof tls === "object" ? tls : {});
  return {
    servers: url.map((each) => new URL(each).host),
    user,
    pass: password,
    token,
    authenticator: credsFile ? credsAuthenticator(readCreds(resolvePath(folder, credsFile))) : undefined,
    tls: tls ? Object.fromEntries(files.map(([key, path]) => [key, resolvePath(folder, path)])) : undefined,
    // Each connection starts afresh in `#serve`, so that nothing rests on what a restarted broker remembers of us.
    reconnect: false,
    timeout: REQUEST_TIMEOUT_MS,
    pingInterval: leaseSeconds * 250,
  };
}

/** Stays connected until it is closed. Mail arrives at least once, and not always in order. */
export class Broker {
  /** Why there is no connection, while there is none. */
  problem: string | undefined;
  maxMailBytes = 0;
  readonly #parts: BrokerParts;
  #connection: NatsConnection | undefined;
  #ready: { stream: JetStreamClient; leases: KV } | undefined;
  #closed = false;

  constructor(parts: BrokerParts) {
    this.#parts = parts;
    void this.#stayConnected();
  }

  get leases(): KV | undefined {
    return this.#ready?.leases;
  }

  /** Resolves once the broker has stored it. */
  async post(to: string, bytes: Uint8Array, headers: MsgHdrs): Promise<void> {
    if (!this.#ready) throw new Error("Not connected");
    await this.#ready.stream.publish(this.#mailbox(to), bytes, { headers });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }

  #mailbox(key: string): string {
    return `${this.#parts.settings.group}.mail.${key}`;
  }

  async #stayConnected(): Promise<void> {
    const { settings, log } = this.#parts;
    while (!this.#closed) {
      try {
        this.#connection = await connect(optionsOf(this.#parts));
        if (!this.#closed) await this.#serve(this.#connection);
      } catch (error) {
        const fix = 'Check "workers" in the config, and that nats-server runs with JetStream (-js).';
        const problem = `Cannot use the broker at ${settings.url.join(", ")}: ${messageOf(error)}. ${fix}`;
        if (problem !== this.problem && !this.#closed) log.error(problem);
        this.problem = problem;
      }
      this.#ready = undefined;
      await this.#connection?.close();
      if (!this.#closed) await sleep(RECONNECT_MS);
    }
  }

  async #serve(connection: NatsConnection): Promise<void> {
    const { settings, key, log, onConnect, onMail, onLease } = this.#parts;
    const manager = await jetstreamManager(connection, { timeout: REQUEST_TIMEOUT_MS });
    const stream = manager.jetstream();
    const ttl = Math.ceil(settings.leaseSeconds * 1000);
    const leases = await new Kvm(stream).create(`${settings.group}-leases`, { ttl });
    // A bucket that exists keeps its settings, and would drop a longer lease between two renewals.
    const { config } = (await leases.status()).streamInfo;
    if (config.max_age && config.max_age < nanos(ttl))
      await manager.streams.update(config.name, { max_age: nanos(ttl) });
    const name = `${settings.group}-mail`;
    const queue = {
      subjects: [this.#mailbox("*")],
      retention: RetentionPolicy.Workqueue,
      max_age: nanos(MAIL_LIFE_MS),
    };
    await manager.streams.info(name).catch(() => manager.streams.add({ name, ...queue }));
    await onConnect(leases);

    // A new consumer gets at once whatever the last one left unacknowledged.
    await manager.consumers.delete(name, key).catch(() => false);
    const consumer = await manager.consumers.add(name, {
      durable_name: key,
      filter_subject: this.#mailbox(key),
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(REQUEST_TIMEOUT_MS),
      inactive_threshold: nanos(MAIL_LIFE_MS),
    });
    const mailbox = await stream.consumers.getConsumerFromInfo(consumer).consume({ abort_on_missing_resource: true });
    const changes = await leases.watch();
    this.maxMailBytes = (connection.info?.max_payload ?? 0) - HEADER_ROOM_BYTES;
    this.#ready = { stream, leases };
    this.problem = undefined;
    log.info("Connected to the broker");

    const readMail = async () => {
      for await (const mail of mailbox) {
        onMail(mail);
        mail.ack();
      }
    };
    const readLeases = async () => {
      for await (const entry of changes) onLease(entry);
    };
    try {
      await Promise.race([connection.closed(), readMail(), readLeases()]);
    } finally {
      mailbox.stop();
      changes.stop();
    }
  }
}
