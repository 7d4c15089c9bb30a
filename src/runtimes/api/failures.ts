import { APICallError } from "@ai-sdk/provider";
import { systemCode } from "../../core/errors.ts";
import { RuntimeFailure } from "../../core/runtime.ts";
import { clip, formatDuration, oneLine } from "../../core/text.ts";
import { durationMsOf } from "../driver/failures.ts";
import { parseObject } from "../process/json-lines.ts";

type Headers = Record<string, string | undefined>;

// Vendors report both of these as a plain 400, so only the wording tells.
const TOO_LONG = new RegExp(
  [
    "context.(length|window|size|limit)",
    "(prompt|input) is too long",
    "too many tokens",
    "input token count",
    "maximum prompt length",
    "reduce the length",
  ].join("|"),
  "i",
);
const OUT_OF_CREDIT = /credit balance|usage limits/i;
/** A 429 that no wait would clear: the one request is above the account's tokens per minute. */
const ABOVE_RATE = /^request too large/i;

export const rejected = (message: string) => new RuntimeFailure("rejected", message);

export class WindowExceeded extends RuntimeFailure {
  constructor() {
    super(
      "rejected",
      'This is too long for the model: send less, or set the provider\'s "contextWindow" to its real size.',
    );
  }
}

export function unreachable(): RuntimeFailure {
  return new RuntimeFailure(
    "transient",
    "The model's server could not be reached: check that it is running and that the provider's \"baseUrl\" is right.",
  );
}

export function cutShort(): RuntimeFailure {
  return new RuntimeFailure("transient", "The model's answer broke off before its end: try again.");
}

/** Compatible servers put their words in many places: under `error`, beside it, or in a list of errors. */
function wordsIn(body: unknown): string {
  if (typeof body === "string") return body;
  const { error, message, detail, 0: first } = Object(body);
  const inner = error ?? message ?? detail ?? first;
  return inner === undefined ? "" : wordsIn(inner);
}

/** Types an error that came inside a stream, as it does from servers that answer 200 before they ask the model. */
export function failureInStream(error: unknown, apiKey: string | undefined): RuntimeFailure {
  if (error instanceof Error) return cutShort();
  const { code } = Object(error);
  const detail = presentable(wordsIn(error), apiKey);
  if (code >= 400 && code < 600) return failureOfStatus(Number(code), {}, detail);
  return TOO_LONG.test(detail) ? new WindowExceeded() : cutShort();
}

/** Types what a provider threw when a call began. The error is not kept as the cause: it holds the whole prompt. */
export function failureOf(error: unknown, apiKey: string | undefined): RuntimeFailure {
  if (APICallError.isInstance(error)) {
    if (error.statusCode === undefined) return unreachable();
    if (error.statusCode < 300) return cutShort();
    const detail = wordsIn(parseObject(error.responseBody ?? ""));
    return failureOfStatus(error.statusCode, error.responseHeaders ?? {}, presentable(detail, apiKey));
  }
  if (systemCode(error) === "ERR_INVALID_CHAR") {
    return new RuntimeFailure("auth", 'The provider\'s "apiKey" holds a character that no key has: paste it again.');
  }
  if (systemCode(error)) return unreachable();
  return rejected("The request could not be put to this model: try it without attachments, or start afresh with /new.");
}

export function failureOfStatus(status: number, headers: Headers, detail: string): RuntimeFailure {
  if (status === 401 || status === 403) {
    return new RuntimeFailure(
      "auth",
      `The provider refused its key (HTTP ${status}): check its "apiKey" in the config.`,
    );
  }
  if (status === 413 || ABOVE_RATE.test(detail)) return new WindowExceeded();
  if (status === 429 || status === 402 || OUT_OF_CREDIT.test(detail)) return quotaFailure(headers);
  if (TOO_LONG.test(detail)) return new WindowExceeded();
  if (status >= 500 || status === 408) {
    return new RuntimeFailure("transient", `The model's server is in trouble (HTTP ${status}): try again shortly.`);
  }
  if (status === 404 || status < 400) {
    return rejected(
      `The provider has no such model or address (HTTP ${status}): pick a model from /model list, or check its "baseUrl", which usually ends in /v1.`,
    );
  }
  return rejected(
    `The provider rejected the request (${detail || `HTTP ${status}`}): change the message or the model, or start afresh with /new.`,
  );
}

function quotaFailure(headers: Headers): RuntimeFailure {
  const waitMs = waitMsOf(headers);
  const remedy =
    waitMs === undefined
      ? "try again later, or check the account's billing"
      : `try again in ${formatDuration(Math.max(waitMs, 1000))}`;
  const resetsAtMs = waitMs === undefined ? undefined : Date.now() + waitMs;
  return new RuntimeFailure("quota", `The provider's rate or spending limit is reached: ${remedy}.`, { resetsAtMs });
}

function waitMsOf(headers: Headers): number | undefined {
  if (Number(headers["retry-after-ms"]) > 0) return Math.ceil(Number(headers["retry-after-ms"]));
  const retryAfter = headers["retry-after"];
  if (retryAfter) {
    const waitMs = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    if (Number.isFinite(waitMs)) return Math.max(Math.ceil(waitMs), 0);
  }
  // Each tells when its allowance is whole again, which for daily requests is hours away even if few were used.
  const spent = headers["x-ratelimit-remaining-requests"] === "0" ? "requests" : "tokens";
  return durationMsOf(headers[`x-ratelimit-reset-${spent}`]) || undefined;
}

/** A server may quote the key back, whole or in part. */
function presentable(detail: string, apiKey: string | undefined): string {
  const withoutKey = apiKey ? detail.replaceAll(apiKey, "…") : detail;
  return clip(oneLine(withoutKey.replace(/\bsk-\S+/g, "…")), 200).replace(/\.$/, "");
}
