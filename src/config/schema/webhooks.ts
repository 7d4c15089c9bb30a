import { z } from "zod";
import { chatAddress } from "./agents.ts";
import { enabled, mode, name, oneOf, secret } from "./common.ts";

export const WEBHOOK_TYPES = ["github", "stripe", "sentry", "generic"] as const;

export const webhookSchema = z.strictObject({
  enabled,
  type: oneOf(WEBHOOK_TYPES).optional().describe("Whose format it has. Default: its key, or else `generic`."),
  secret: secret("The key with which the sender signs.").optional(),
  token: secret("For a sender that cannot sign. With neither, an owner's API token is needed.").optional(),
  deliver: chatAddress.optional().describe("Where results go. Default: the agent's `deliver`."),
  prompt: z.string().min(1).optional().describe("What the agent is to do with an event."),
  events: z
    .array(z.string().min(1))
    .optional()
    .describe("The events that start a turn; `*` is a wildcard. Default: all."),
  cooldown: z
    .number()
    .min(0)
    .max(2_000_000)
    .optional()
    .describe("Seconds in which repeats about one subject are only counted. Default: 600 for Sentry, else 0."),
  mode: mode.default("restricted").describe("What its turns may do."),
  allow: z.array(z.string().min(1)).default([]).describe("Rules on top of the agent's, for mode `ask`."),
  agents: z.array(z.string()).optional().describe("The agents that it may reach. Default: the default agent."),
});

export const webhooksSchema = z.record(name, webhookSchema).default({});

export type WebhookSettings = z.output<typeof webhookSchema>;
