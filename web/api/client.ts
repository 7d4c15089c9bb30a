import type { z } from "zod";

/** The type of a reply, from its route's schema: `import type { turnSchema } …`, then `Reply<typeof turnSchema>`. */
export type Reply<Schema extends z.ZodType> = z.output<Schema>;

export type Params = Record<string, string | number | boolean | undefined>;

/** The gateway's own words for a refusal. `status` is 0 if it could not be reached. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function withParams(path: string, params: Params = {}): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}?${query}` : path;
}

async function request<Result>(method: string, path: string, body?: unknown, init?: RequestInit): Promise<Result> {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(path, { ...init, method, body: sent }).catch(() => {
    throw new ApiError(0, "The gateway cannot be reached. Check that it is running.");
  });
  if (response.ok) return response.json();
  // A proxy's error page is not JSON.
  const refusal = await response.json().catch(() => undefined);
  throw new ApiError(response.status, refusal?.error?.message ?? `The gateway answered ${response.status}.`);
}

export const api = {
  get: <Result>(path: string, params?: Params) => request<Result>("GET", withParams(path, params)),
  post: <Result>(path: string, body: unknown = {}, init?: RequestInit) => request<Result>("POST", path, body, init),
  put: <Result>(path: string, body: unknown) => request<Result>("PUT", path, body),
  patch: <Result>(path: string, body: unknown) => request<Result>("PATCH", path, body),
  delete: <Result>(path: string) => request<Result>("DELETE", path),
};
