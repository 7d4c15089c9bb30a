import { GrammyError, HttpError } from "grammy";
import type { SendResult } from "../../core/channel.ts";
import { systemCode } from "../../core/errors.ts";

export const BAD_TOKEN =
  "Telegram rejected the bot token: copy it again from @BotFather into this account's `token` setting.";

/** A malformed token gets a 404. */
export function isBadToken(error: unknown): boolean {
  return error instanceof GrammyError && (error.error_code === 401 || error.error_code === 404);
}

export function isBadRequest(error: unknown, description = /./): boolean {
  return error instanceof GrammyError && error.error_code === 400 && description.test(error.description);
}

export function retryAfterMs(error: unknown): number | undefined {
  if (!(error instanceof GrammyError) || error.error_code !== 429) return undefined;
  return (error.parameters.retry_after ?? 5) * 1000;
}

/** Safe to show and to log. A network error's own text holds the URL, and with it the token. */
export function describeFailure(error: unknown): string {
  if (error instanceof GrammyError) {
    const description = String(error.description).replace(/\d+(:|%3A)[\w-]{10,}/gi, "<token>");
    return `Telegram answered ${error.error_code} (${description})`;
  }
  const code = systemCode(error instanceof HttpError ? error.error : error);
  return `Telegram did not answer${code ? ` (${code})` : ""}`;
}

export function classifyFailure(error: unknown): SendResult {
  const waitMs = retryAfterMs(error);
  if (waitMs !== undefined) return { status: "throttled", retryAfterMs: waitMs };
  if (isBadToken(error)) return { status: "refused", reason: BAD_TOKEN };
  const refused = error instanceof GrammyError && error.error_code < 500;
  return { status: refused ? "refused" : "unknown", reason: `${describeFailure(error)}.` };
}
