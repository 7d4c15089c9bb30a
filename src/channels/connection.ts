import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ChannelHealth, ChannelHost, InboundMessage } from "../core/channel.ts";

export interface RetryTiming {
  firstRetryMs: number;
  maxRetryMs: number;
}

export interface Trouble {
  /** One plain sentence with the remedy, and no secret. */
  problem: string;
  /** Only a change of settings can help. */
  fatal?: boolean;
  retryAfterMs?: number;
}

export interface Source {
  platform: string;
  /** Makes one poll, or holds one socket for as long as it lasts. */
  receive(stopped: AbortSignal): Promise<void>;
  diagnose(error: unknown): Trouble;
}

export const DEFAULT_RETRIES: RetryTiming = { firstRetryMs: 500, maxRetryMs: 30_000 };
/** Platforms replace their sockets now and then. Losing one that had lasted this long is no trouble yet. */
const STEADY_MS = 30_000;

export class SocketClosed extends Error {}

class StoreFailure extends Error {}

/** Keeps one account receiving: tries again with growing waits, and knows its health. */
export class Connection {
  readonly #source: Source;
  readonly #host: ChannelHost;
  readonly #timing: RetryTiming;
  #health: ChannelHealth = { state: "connecting" };
  #stopping = new AbortController();
  #running?: Promise<void>;
  #workingSinceMs?: number;

  constructor(source: Source, host: ChannelHost, timing = DEFAULT_RETRIES) {
    this.#source = source;
    this.#host = host;
    this.#timing = timing;
  }

  get health(): ChannelHealth {
    return this.#health;
  }

  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  start(): void {
    if (this.#running) return;
    this.#stopping = new AbortController();
    // Any number of calls may be waiting on it.
    setMaxListeners(0, this.stopped);
    this.#running = this.#run(this.stopped);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
    this.#running = undefined;
  }

  working(): void {
    this.#workingSinceMs = Date.now();
    this.report({ state: "ok" });
  }

  report(health: ChannelHealth): void {
    const { log } = this.#host;
    if (health.problem && health.problem !== this.#health.problem) log.warn(health.problem);
    if (!health.problem && this.#health.problem) log.info(`${this.#source.platform} is delivering messages again.`);
    this.#health = health;
  }

  store(messages: InboundMessage[], state?: Record<string, string>): void {
    this.storing(() => this.#host.receive(messages, state));
  }

  /** Makes a failure of these writes one that health can tell from the platform's. */
  storing(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#host.log.error({ err: error }, `could not store ${this.#source.platform} messages`);
      throw new StoreFailure();
    }
  }

  async #run(stopped: AbortSignal): Promise<void> {
    const { firstRetryMs, maxRetryMs } = this.#timing;
    let failures = 0;
    while (!stopped.aborted) {
      this.#workingSinceMs = undefined;
      try {
        await this.#source.receive(stopped);
        failures = 0;
      } catch (error) {
        if (stopped.aborted) return;
        // A socket that opens and then drops at once must still wait longer each time.
        const wasSteady = Date.now() - (this.#workingSinceMs ?? Infinity) > STEADY_MS;
        if (wasSteady) failures = 0;
        if (wasSteady && error instanceof SocketClosed) continue;
        const { problem, fatal, retryAfterMs } = this.#diagnose(error);
        this.report({ state: fatal ? "failed" : "degraded", problem });
        if (fatal) return;
        const backoffMs = Math.min(maxRetryMs, firstRetryMs * 2 ** failures++);
        await sleep(retryAfterMs ?? backoffMs, undefined, { signal: stopped }).catch(() => {});
      }
    }
  }

  #diagnose(error: unknown): Trouble {
    const { platform } = this.#source;
    if (error instanceof StoreFailure) {
      return { problem: `Messages cannot be stored and are waiting at ${platform}: check the gateway's disk space.` };
    }
    if (error instanceof SocketClosed) {
      return {
        problem: `The connection to ${platform} was lost, so no messages arrive: check the network if it lasts.`,
      };
    }
    return this.#source.diagnose(error);
  }
}
