// Slack's client, set up to make one attempt at each call, and what its failures mean.
import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from "@slack/web-api";
import type { SendResult } from "../../core/channel.ts";
import type { Trouble } from "../connection.ts";

const BAD_TOKEN =
  "Slack rejected the bot token: install the app again, and copy its xoxb- token into this account's `token` setting.";
const BAD_APP_TOKEN =
  "Slack rejected the app token: turn on Socket Mode, and put an xapp- token with `connections:write` in this account's `appToken` setting.";
const AUTH_ERRORS = [
  ...["invalid_auth", "not_authed", "account_inactive", "team_disabled"],
  ...["token_revoked", "token_expired", "not_allowed_token_type"],
];
/** Slack's own faults, which come with status 200 like any refusal. */
const PASSING_ERRORS = ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"];

const nothing = () => {};
/** The libraries would print to the console. What matters reaches us as an error. */
export const silentLogger: Logger = {
  ...{ debug: nothing, info: nothing, warn: nothing, error: nothing, setLevel: nothing, setName: nothing },
  getLevel: () => LogLevel.ERROR,
};

export class AppTokenRefused extends Error {}

/** By default there is no timeout, and ten retries over half an hour would repeat a post. */
export function clientOptions(apiUrl: string, timeout = 30_000): WebClientOptions {
  const once = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  return { slackApiUrl: apiUrl, timeout, logger: silentLogger, ...once };
}

export function refusalOf(error: unknown): string | undefined {
  const code = error instanceof WebAPIPlatformError ? error.data.error : undefined;
  return code && !PASSING_ERRORS.includes(code) ? code : undefined;
}

export function isBadToken(error: unknown): boolean {
  return AUTH_ERRORS.includes(refusalOf(error) ?? "");
}

export function retryAfterMs(error: unknown): number | undefined {
  return error instanceof WebAPIRateLimitedError ? error.retryAfter * 1000 : undefined;
}

export function describeFailure(error: unknown): string {
  if (error instanceof WebAPIHTTPError) return `Slack answered ${error.statusCode}`;
  if (error instanceof WebAPIRateLimitedError) return "Slack asked the bot to slow down";
  if (!(error instanceof WebAPIPlatformError)) return "Slack did not answer";
  const { error: code, needed } = error.data as { error: string; needed?: string };
  return `Slack answered ${code}${needed ? ` (add the scope ${needed} and install the app again)` : ""}`;
}

export function classifyFailure(error: unknown): SendResult {
  const waitMs = retryAfterMs(error);
  if (waitMs !== undefined) return { status: "throttled", retryAfterMs: waitMs };
  if (isBadToken(error)) return { status: "refused", reason: BAD_TOKEN };
  const refused = refusalOf(error) || (error instanceof WebAPIHTTPError && error.statusCode < 500);
  return { status: refused ? "refused" : "unknown", reason: `${describeFailure(error)}.` };
}

export function diagnose(error: unknown): Trouble {
  if (error instanceof AppTokenRefused) return { problem: BAD_APP_TOKEN, fatal: true };
  if (isBadToken(error)) return { problem: BAD_TOKEN, fatal: true };
  return {
    problem: `${describeFailure(error)}, so no messages arrive: check the network and \`apiUrl\` if it lasts.`,
    retryAfterMs: retryAfterMs(error),
  };
}
