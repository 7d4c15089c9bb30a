import { answered, Failure, unanswered } from "./failure.ts";

const CALL_TIMEOUT_MS = 30_000;
export const TRANSFER_TIMEOUT_MS = 300_000;

export interface Service {
  platform: string;
  url: string;
  token: string;
  /** What these statuses mean here. */
  failures: Record<number, Failure>;
  /** The wait after a 429 that names none. */
  retryAfterSeconds: number;
}

export const unreadable = (platform: string) => new Failure(`${platform}'s answer could not be read`);

/** For a platform that needs no library. It makes one attempt at each call, and rejects with a `Failure`. */
export class RestApi {
  readonly #service: Service;

  constructor(service: Service) {
    this.#service = service;
  }

  async request(method: string, path: string, body?: object, timeoutMs = CALL_TIMEOUT_MS): Promise<Response> {
    const { platform, url, token, failures, retryAfterSeconds } = this.#service;
    const isJson = body && !(body instanceof FormData);
    const response = await fetch(`${url}/${path}`, {
      method,
      // This header does not follow a redirect to another server.
      headers: { authorization: `Bearer ${token.trim()}`, ...(isJson && { "content-type": "application/json" }) },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
      // A redirected POST would become a GET, and look like success.
      redirect: method === "GET" || method === "HEAD" ? "follow" : "manual",
      signal: AbortSignal.timeout(timeoutMs),
    }).catch((error) => Promise.reject(unanswered(platform, error)));
    if (response.ok) return response;

    await response.body?.cancel();
    const { status, headers } = response;
    const waitSeconds = Number(headers.get("retry-after")) || (status === 429 ? retryAfterSeconds : undefined);
    throw failures[status] ?? answered(platform, status, { retryAfterMs: waitSeconds && waitSeconds * 1000 });
  }

  async json<Reply>(...args: Parameters<RestApi["request"]>): Promise<Reply> {
    const response = await this.request(...args);
    return (await response.json().catch(() => Promise.reject(unreadable(this.#service.platform)))) as Reply;
  }
}
