import type { SendResult } from "../../core/channel.ts";
import { systemCode } from "../../core/errors.ts";

export const BAD_TOKEN =
  "Webex rejected the bot's token: make a new one at developer.webex.com/my-apps and put it in `channels.webex.token`.";

const CALL_TIMEOUT_MS = 30_000;
export const TRANSFER_TIMEOUT_MS = 300_000;
const MAX_PAGES = 50;

export interface Person {
  id: string;
  displayName: string;
  emails?: string[];
  type?: string;
}

export interface Message {
  id: string;
  roomId: string;
  roomType: "direct" | "group";
  personId: string;
  created: string;
  parentId?: string;
  text?: string;
  html?: string;
  files?: string[];
  isVoiceClip?: boolean;
  mentionedPeople?: string[];
  attachments?: unknown[];
}

/** Its message is safe to show: it holds nothing that the server or the network wrote. */
export class WebexError extends Error {
  /** Zero when there was no answer. */
  readonly status: number;
  readonly retryAfterMs: number;

  constructor(response: Response | undefined, code?: string) {
    super(response ? `Webex answered ${response.status}` : `Webex did not answer${code ? ` (${code})` : ""}`);
    this.status = response?.status ?? 0;
    this.retryAfterMs = (Number(response?.headers.get("retry-after")) || 5) * 1000;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is WebexError {
  return error instanceof WebexError && statuses.includes(error.status);
}

/** For a `catch`: what was deleted, or is not the bot's to see, is simply absent. */
export function absent(error: unknown): undefined {
  if (!hasStatus(error, 403, 404)) throw error;
}

export function classifyFailure(error: unknown): SendResult {
  if (!(error instanceof WebexError)) return { status: "unknown", reason: "Webex's answer could not be read." };
  if (error.status === 429) return { status: "throttled", retryAfterMs: error.retryAfterMs };
  if (error.status === 401) return { status: "refused", reason: BAD_TOKEN };
  const refused = error.status >= 400 && error.status < 500 && error.status !== 408;
  return { status: refused ? "refused" : "unknown", reason: `${error.message}.` };
}

export const pathOf = (collection: string, id: string) => `${collection}/${encodeURIComponent(id)}`;

/** One attempt at each call. The token goes to `apiUrl` and nowhere else. */
export class WebexApi {
  readonly #url: string;
  readonly #token: string;
  readonly #stopped: AbortSignal | undefined;

  constructor(url: string, token: string, stopped?: AbortSignal) {
    this.#url = url.replace(/\/+$/, "");
    this.#token = token.trim();
    this.#stopped = stopped;
  }

  async request(method: string, path: string, body?: object, timeoutMs = CALL_TIMEOUT_MS): Promise<Response> {
    const isJson = body !== undefined && !(body instanceof FormData);
    const request = new AbortController();
    const abort = () => request.abort();
    // It outlives the headers, so that a body that stalls ends too.
    setTimeout(abort, timeoutMs).unref();
    if (this.#stopped?.aborted) abort();
    this.#stopped?.addEventListener("abort", abort);
    const response = await fetch(`${this.#url}/${path}`, {
      method,
      headers: { authorization: `Bearer ${this.#token}`, ...(isJson && { "content-type": "application/json" }) },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
      signal: request.signal,
    })
      .catch((error: Error) => Promise.reject(new WebexError(undefined, systemCode(error.cause))))
      .finally(() => this.#stopped?.removeEventListener("abort", abort));
    if (response.ok) return response;
    await response.body?.cancel();
    throw new WebexError(response);
  }

  async call<Reply>(method: string, path: string, body?: object, timeoutMs?: number): Promise<Reply> {
    return (await (await this.request(method, path, body, timeoutMs)).json()) as Reply;
  }

  get<Reply>(collection: string, id: string): Promise<Reply> {
    return this.call("GET", pathOf(collection, id));
  }

  /** Reads page after page, up to the first item that is no longer wanted. */
  async list<Item>(collection: string, query: Record<string, string>, isWanted = (_: Item) => true): Promise<Item[]> {
    const found: Item[] = [];
    let search: string | undefined = String(new URLSearchParams({ ...query, max: "100" }));
    for (let page = 0; search && page < MAX_PAGES; page++) {
      const response: Response = await this.request("GET", `${collection}?${search}`);
      for (const item of ((await response.json()) as { items: Item[] }).items) {
        if (!isWanted(item)) return found;
        found.push(item);
      }
      search = /<[^>?]*\?([^>]*)>;\s*rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
    }
    return found;
  }
}
