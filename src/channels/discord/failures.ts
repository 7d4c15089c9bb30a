import { DiscordAPIError, HTTPError, RateLimitError } from "@discordjs/rest";
import type { SendResult } from "../../core/channel.ts";
import { messageOf, systemCode } from "../../core/errors.ts";
import type { Trouble } from "../connection.ts";

const BAD_TOKEN =
  "Discord rejected the bot token: reset it on the Developer Portal's Bot page, and put it in this account's `token` setting.";
const NEEDS_UPDATE = "Discord no longer accepts the way this version connects: update Trunkline.";

export const FATAL_CLOSES: Record<number, string> = {
  4004: BAD_TOKEN,
  4010: NEEDS_UPDATE,
  4011: "This bot is in too many servers for one connection: give the gateway a bot of its own.",
  4012: NEEDS_UPDATE,
  4013: NEEDS_UPDATE,
  4014: "The bot may not read messages: turn on Message Content Intent on the Developer Portal's Bot page, then restart the gateway.",
};

export class GatewayRefusal extends Error {
  readonly trouble: Trouble;

  constructor(trouble: Trouble) {
    super(trouble.problem);
    this.trouble = trouble;
  }
}

/** After one 401 the library forgets the token, and fails later calls by itself. */
function isBadToken(error: unknown): boolean {
  return error instanceof DiscordAPIError ? error.status === 401 : messageOf(error).startsWith("Expected token");
}

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof DiscordAPIError && error.code === code;
}

/** For what the bot may not see, or what is gone. Any other failure is thrown on. */
export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof DiscordAPIError) || isBadToken(error)) throw error;
}

export function waitMsOf({ retryAfter, timeToReset }: Pick<RateLimitError, "retryAfter" | "timeToReset">): number {
  return Math.ceil(retryAfter || timeToReset);
}

/** Safe to show and to log. The library's errors carry the request, and an interaction's URL holds a token. */
export function describeFailure(error: unknown): string {
  if (error instanceof DiscordAPIError) return `Discord answered ${error.code} (${error.message})`;
  if (error instanceof HTTPError) return `Discord answered ${error.status}`;
  if (error instanceof RateLimitError) return "Discord asked the bot to slow down";
  const code = systemCode(error);
  return `Discord did not answer${code ? ` (${code})` : ""}`;
}

export function classifyFailure(error: unknown): SendResult {
  if (error instanceof RateLimitError) return { status: "throttled", retryAfterMs: waitMsOf(error) };
  if (isBadToken(error)) return { status: "refused", reason: BAD_TOKEN };
  return { status: error instanceof DiscordAPIError ? "refused" : "unknown", reason: `${describeFailure(error)}.` };
}

export function diagnose(error: unknown): Trouble {
  if (error instanceof GatewayRefusal) return error.trouble;
  if (isBadToken(error)) return { problem: BAD_TOKEN, fatal: true };
  return {
    problem: `${describeFailure(error)}, so no messages arrive: check the network and \`apiUrl\` if it lasts.`,
    retryAfterMs: error instanceof RateLimitError ? waitMsOf(error) : undefined,
  };
}
