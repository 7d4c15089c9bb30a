import { DiscordAPIError, HTTPError, RateLimitError } from "@discordjs/rest";
import { messageOf } from "../../core/errors.ts";
import { answered, Failure, unanswered } from "../failure.ts";

const fatal = (what: string, remedy: string) => new Failure(what, { remedy, verdict: "fatal" });

const BAD_TOKEN = fatal(
  "Discord rejected the bot token",
  "reset it on the Developer Portal's Bot page, and put it in this account's `token` setting",
);
const NEEDS_UPDATE = fatal("Discord no longer accepts the way this version connects", "update Trunkline");

export const FATAL_CLOSES: Record<number, Failure> = {
  4004: BAD_TOKEN,
  4010: NEEDS_UPDATE,
  4011: fatal("This bot is in too many servers for one connection", "give the gateway a bot of its own"),
  4012: NEEDS_UPDATE,
  4013: NEEDS_UPDATE,
  4014: fatal(
    "The bot may not read messages",
    "turn on Message Content Intent on the Developer Portal's Bot page, then restart the gateway",
  ),
};

/** For a `catch`: what the bot may not see, or what is gone. With a `code`, only that refusal. */
export function ignoreRefusal(error: unknown, code?: number): undefined {
  const isRefusal = error instanceof DiscordAPIError && error.status !== 401;
  if (!isRefusal || (code && error.code !== code)) throw error;
}

export function waitMsOf({ retryAfter, timeToReset }: Pick<RateLimitError, "retryAfter" | "timeToReset">): number {
  return Math.ceil(retryAfter || timeToReset);
}

export function explain(error: unknown): Failure {
  if (error instanceof RateLimitError) return answered("Discord", 429, { retryAfterMs: waitMsOf(error) });
  if (error instanceof HTTPError) return answered("Discord", error.status);
  if (error instanceof DiscordAPIError) {
    return error.status === 401 ? BAD_TOKEN : answered("Discord", error.status, { detail: error.message });
  }
  // After one 401 the library forgets the token, and fails later calls by itself.
  return messageOf(error).startsWith("Expected token") ? BAD_TOKEN : unanswered("Discord", error);
}
