import { APICallError } from "@ai-sdk/provider";
import { systemCode } from "../../core/errors.ts";
import { RuntimeFailure } from "../../core/runtime.ts";
import { clip, formatDuration, oneLine } from "../../core/text.ts";

type Headers = Record<string, string | undefined>;

// Vendors report both of these as a plain 400, so only the wording tells.
const TOO_LONG = /context.(length|window|size|limit)|prompt is too long|too many tokens/i;
const OUT_OF_CREDIT = /credit balance|usage limits/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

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

/** Types what a provider threw when a call began. The error is not kept as the cause: it holds the whole prompt. */
export function failureOf(error: unknown, apiKey: string | undefined): RuntimeFailure {
  if (APICallError.isInstance(error)) {
    if (error.statusCode === undefined) return unreachable();
    if (error.statusCode < 300) return cutShort();
    // Without `data` the body was not the API's own error, but perhaps a proxy's page.
    const detail = error.data ? error.message : "";
    return failureOfStatus(error.statusCode, error.responseHeaders ?? {}, presentable(detail, apiKey));
  }
  if (systemCode(error) === "ERR_INVALID_CHAR") {
    return new RuntimeFailure("auth", 'The provider\'s "apiKey" holds a character that no key has: paste it again.');
  }
  if (systemCode(error) || error instanceof RangeError) return unreachable();
  return new RuntimeFailure(
    "rejected",
    "The request could not be put to this model: try it without attachments, or start afresh with /new.",
  );
}

export function failureOfStatus(status: number, headers: Headers, detail: string): RuntimeFailure {
  if (status === 401 || status === 403) {
    return new RuntimeFailure(
      "auth",
      `The provider refused its key (HTTP ${status}): check its "apiKey" in the config.`,
    );
  }
  if (status === 429 || status === 402 || OUT_OF_CREDIT.test(detail)) return quotaFailure(headers);
  if (status === 413 || TOO_LONG.test(detail)) return new WindowExceeded();
  if (status >= 500 || status === 408) {
    return new RuntimeFailure("transient", `The model's server is in trouble (HTTP ${status}): try again shortly.`);
  }
  if (status === 404 || status < 400) {
    return new RuntimeFailure(
      "rejected",
      `The provider has no such model or address (HTTP ${status}): pick a model from /model list, or check its "baseUrl", which usually ends in /v1.`,
    );
  }
  return new RuntimeFailure(
    "rejected",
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
  return new RuntimeFailure("quota", `The provider's rate or spending limit is reached: ${remedy}.`, {
    resetsAtMs,
  });
}

function waitMsOf(headers: Headers): number | undefined {
  const retryAfter = headers["retry-after"];
  if (retryAfter) {
    const waitMs = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    if (Number.isFinite(waitMs)) return Math.max(Math.ceil(waitMs), 0);
  }
  const resets = [headers["x-ratelimit-reset-requests"], headers["x-ratelimit-reset-tokens"]];
  return Math.max(...resets.map(durationMsOf)) || undefined;
}

/** OpenAI writes durations as `6m0s`. */
function durationMsOf(text = ""): number {
  let totalMs = 0;
  for (const [, amount, unit = ""] of text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/g)) {
    totalMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return Math.ceil(totalMs);
}

/** A server may quote the key back, whole or in part. */
function presentable(detail: string, apiKey: string | undefined): string {
  const withoutKey = apiKey ? detail.replaceAll(apiKey, "…") : detail;
  return clip(oneLine(withoutKey.replace(/\bsk-\S+/g, "…")), 200).replace(/\.$/, "");
}
