import { z } from "zod";
import { count, enabled } from "./common.ts";

const tokens = (fallback: number, description: string) => z.int().min(0).default(fallback).describe(description);

export const contextSchema = z.strictObject({
  totalTokens: tokens(4000, "For all layers together. The last ones are cut first."),
  layers: z
    .strictObject({
      channel: tokens(200, "Tokens for the channel and the time."),
      scope: tokens(200, "For the sender and the group."),
      identity: tokens(300, "For the agent's name and handles in a group."),
      peers: tokens(400, "For the other agents."),
      intent: tokens(200, "For what the message seems to ask for."),
      artifacts: tokens(500, "For the message replied to."),
      history: tokens(1200, "For what a group said meanwhile."),
      wiki: tokens(1000, "For relevant articles and notes."),
    })
    .prefault({}),
});

export const wikiSchema = z.strictObject({
  enabled: enabled.describe("Whether agents compile conversations into articles."),
  everyHours: z.number().positive().default(24).describe("How long a person's or group's new entries gather first."),
  runsPerDay: count(5, "How often the job runs in 24 hours. A run is at most one turn."),
  tokensPerRun: z
    .int()
    .min(1000)
    .max(200_000)
    .default(12_000)
    .describe("The most that one such turn is given to read."),
});
