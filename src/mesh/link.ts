import { setTimeout as sleep } from "node:timers/promises";
import { type Message, SendMessageRequest, type Task, type TaskStatus } from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { A2AError } from "@a2a-js/sdk/errors";
import type { Peer } from "../config/schema/mesh.ts";
import { messageOf, systemCode, UserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { clip, oneLine } from "../core/text.ts";
import { MAX_MESSAGE_BYTES } from "./terms.ts";

const PROBE_MS = 5000;
const REQUEST_MS = 120_000;
/** A peer that falls asleep closes no connection, so a subscription is renewed this often. */
const WATCH_MS = 30_000;
const POLL_MS = 1000;
const PASSING_STATUSES = [408, 429, 502, 503, 504];

/** The peer may be asleep or restarting, so the same request is worth another try. */
export class Unreachable extends UserError {}

export function differs(known: TaskStatus | undefined, now: TaskStatus | undefined): boolean {
  return now?.state !== known?.state || now?.message?.messageId !== known?.message?.messageId;
}

function limited(response: Response): Response {
  let sizeBytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      sizeBytes += chunk.length;
      if (sizeBytes > MAX_MESSAGE_BYTES) throw new UserError("too_large", "The peer's reply is larger than 40 MB.");
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter), { status: response.status, headers: response.headers });
}

/** The only place where a peer's token is used. Neither its card nor a redirect can lead to another origin. */
function fetchFor({ name, url, token }: Peer): typeof fetch {
  return async (input, init) => {
    const target = new URL(String(input));
    if (target.origin !== new URL(url).origin) {
      const fix = "If you trust that address, make it the peer's url.";
      throw new UserError("forbidden", `${name}'s card points to another origin, ${target.origin}. ${fix}`);
    }
    const headers = new Headers(init?.headers);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const signal = init?.signal ?? AbortSignal.timeout(PROBE_MS);
    const response = await fetch(target, { ...init, headers, signal, redirect: "manual" });
    const { status } = response;
    const isRedirect = status >= 300 && status < 400;
    if (status !== 401 && !isRedirect && !PASSING_STATUSES.includes(status)) {
      if (status !== 403) return limited(response);
      const why = clip(oneLine(await limited(response).text()), 300);
      throw new UserError("forbidden", `${name} refused the request: ${why}`);
    }
    await response.body?.cancel();
    if (status === 401) throw new UserError("forbidden", `${name} refused the token. Ask its owner for a new one.`);
    if (isRedirect) throw new UserError("forbidden", `${name} redirects elsewhere. Make the final address its url.`);
    throw new Unreachable("unavailable", `${name} cannot be reached (HTTP ${status}).`);
  };
}

function classify(name: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const isTimeout = error instanceof Error && error.name === "TimeoutError";
  // This is how fetch reports any trouble with the connection.
  if (isTimeout || (error instanceof TypeError && error.cause)) {
    const why = isTimeout ? "no answer" : (systemCode(error.cause) ?? messageOf(error.cause));
    return new Unreachable("unavailable", `${name} cannot be reached (${why}).`);
  }
  const verb = error instanceof A2AError ? "refused" : "did not answer as an A2A agent";
  return new UserError("unavailable", `${name} ${verb}: ${clip(oneLine(messageOf(error)), 500)}`, { cause: error });
}

/** One peer, through the SDK's client. Every failure is a `UserError`. */
export class PeerLink {
  readonly #peer: Peer;
  #connection: { client: Client; streams: boolean; agents: string[] } | undefined;

  constructor(peer: Peer) {
    this.#peer = peer;
  }

  /** Reads the card and tries the token, without starting any work. Resolves with the peer's agents. */
  verify(): Promise<string[]> {
    return this.#use(PROBE_MS, async (client, options) => {
      await client.getTask({ tenant: "", id: newId("probe") }, options).catch((error) => {
        if (!(error instanceof A2AError)) throw error;
      });
      return this.#connection?.agents ?? [];
    });
  }

  send(message: Message): Promise<Message | Task> {
    const request = { ...SendMessageRequest.fromJSON({ configuration: { returnImmediately: true } }), message };
    return this.#use(REQUEST_MS, (client, options) => client.sendMessage(request, options));
  }

  get(id: string): Promise<Task> {
    return this.#use(REQUEST_MS, (client, options) => client.getTask({ tenant: "", id }, options));
  }

  cancel(id: string): Promise<Task> {
    return this.#use(PROBE_MS, (client, options) => client.cancelTask({ tenant: "", id, metadata: {} }, options));
  }

  /** The task once it may have changed, or as it was if the signal aborts. A peer that cannot stream is polled. */
  async next(known: Task, signal: AbortSignal): Promise<Task> {
    if (!(await this.#isHeardToChange(known, signal))) await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    return signal.aborted ? known : this.get(known.id);
  }

  async #isHeardToChange({ id, status: known }: Task, cancel: AbortSignal): Promise<boolean> {
    if (!this.#connection?.streams || cancel.aborted) return false;
    const watch = new AbortController();
    const stop = () => watch.abort();
    const timer = setTimeout(stop, WATCH_MS);
    cancel.addEventListener("abort", stop);
    try {
      const events = this.#connection.client.resubscribeTask({ tenant: "", id }, { signal: watch.signal });
      for await (const { payload } of events) {
        const hasStatus = payload?.$case === "task" || payload?.$case === "statusUpdate";
        if (hasStatus && differs(known, payload.value.status)) return true;
      }
      return false;
    } catch {
      // It may have ended just now, which also refuses a subscription.
      return !cancel.aborted && differs(known, (await this.get(id)).status);
    } finally {
      stop();
      clearTimeout(timer);
      cancel.removeEventListener("abort", stop);
    }
  }

  async #use<Result>(timeoutMs: number, work: (client: Client, options: { signal: AbortSignal }) => Promise<Result>) {
    try {
      this.#connection ??= await this.#connect();
      return await work(this.#connection.client, { signal: AbortSignal.timeout(timeoutMs) });
    } catch (error) {
      throw classify(this.#peer.name, error);
    }
  }

  async #connect() {
    const options = { fetchImpl: fetchFor(this.#peer), legacyCompat: { enabled: true } };
    const cardResolver = new DefaultAgentCardResolver(options);
    const { url } = this.#peer;
    const path = url.endsWith(".json") ? url : `${url.replace(/\/+$/, "")}/.well-known/agent-card.json`;
    const card = await cardResolver.resolve(url, path);
    const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
    const client = await new ClientFactory({ transports, cardResolver }).createFromAgentCard(card);
    const agents = (card.skills ?? []).slice(0, 100).map(({ id }) => clip(oneLine(String(id)), 64));
    return { client, streams: card.capabilities?.streaming === true, agents };
  }
}
