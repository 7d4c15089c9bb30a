// Slack's client, set up to make one attempt at each call, and what its failures mean.
import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from "@slack/web-api";
import { answered, Failure, unanswered } from "../failure.ts";

const BAD_TOKEN = new Failure("Slack rejected the bot token", {
  remedy: "install the app again, and copy its xoxb- token into this account's `token` setting",
  verdict: "fatal",
});
const AUTH_ERRORS = [
  ...["invalid_auth", "not_authed", "account_inactive", "team_disabled"],
  ...["token_revoked", "token_expired", "not_allowed_token_type"],
];
/** Slack's own faults, which come with status 200 like any refusal. */
const PASSING_ERRORS =
  /^(internal_error|fatal_error|service_unavailable|request_timeout|rate_?limited|team_added_to_org)$/;

const nothing = () => {};
/** The libraries would print to the console. What matters reaches us as an error. */
export const silentLogger: Logger = {
  ...{ debug: nothing, info: nothing, warn: nothing, error: nothing, setLevel: nothing, setName: nothing },
  getLevel: () => LogLevel.ERROR,
};

/** By default there is no timeout, and ten retries over half an hour would repeat a post. */
export function clientOptions(apiUrl: string, timeout = 30_000): WebClientOptions {
  const once = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  return { slackApiUrl: apiUrl, timeout, logger: silentLogger, ...once };
}

export function errorCodeOf(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

export function explain(error: unknown): Failure {
  if (error instanceof WebAPIRateLimitedError) return answered("Slack", 429, { retryAfterMs: error.retryAfter * 1000 });
  if (error instanceof WebAPIHTTPError) return answered("Slack", error.statusCode);
  // The client gives a body that is not JSON, such as a proxy's page, as the error's code.
  if (!(error instanceof WebAPIPlatformError) || !/^\w+$/.test(error.data.error)) return unanswered("Slack");
  const { error: code, needed } = error.data as { error: string; needed?: string };
  if (AUTH_ERRORS.includes(code)) return BAD_TOKEN;
  return new Failure(`Slack answered ${code}`, {
    verdict: PASSING_ERRORS.test(code) ? "passing" : "refused",
    remedy: needed && `add the scope ${needed} and install the app again`,
  });
}
