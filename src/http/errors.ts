import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { ErrorCode } from "../core/errors.ts";

const STATUS: Record<ErrorCode | "internal" | "turn_failed", ContentfulStatusCode> = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  turn_failed: 502,
  unavailable: 503,
};

export function errorReply(context: Context, code: keyof typeof STATUS, message: string, extra?: object): Response {
  return context.json({ error: { code, message }, ...extra }, STATUS[code]);
}
