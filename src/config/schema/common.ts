import { z } from "zod";
import { MODES } from "../../core/principal.ts";

export const name = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, "use letters, digits, - and _, at most 64 of them");

/** One of a few words, in any letter case. */
export function oneOf<const Words extends readonly [string, ...string[]]>(words: Words) {
  const lowerCase = (value: unknown) => (typeof value === "string" ? value.toLowerCase() : value);
  return z.preprocess(lowerCase, z.enum(words));
}

export const mode = oneOf(MODES);

export const webUrl = z.url({
  protocol: /^https?$/,
  error: "write a whole address, starting with http:// or https://",
});

export const enabled = z.boolean().default(true).describe("Set to false to switch it off.");

export const environment = z.record(z.string(), z.string()).default({});

export function secret(description: string) {
  return z.string().min(1, "it must not be empty").describe(description);
}

export function count(fallback: number, description: string) {
  return z.int().positive().default(fallback).describe(description);
}

/** The longest that a timer can wait is about 24 days. */
export function seconds(fallback: number, description: string) {
  return z.number().positive().max(2_000_000).default(fallback).describe(description);
}

/** What every chat channel takes. */
export const channelKeys = {
  enabled,
  agent: z.string().optional().describe("The agent that answers here. Default: `defaultAgent`."),
  policy: z
    .strictObject({
      dm: oneOf(["pair", "allowlist", "off"])
        .default("pair")
        .describe("Private chats: strangers get a pairing code, strangers get nothing, or nobody is served."),
      group: oneOf(["mention-required", "all", "off"])
        .default("mention-required")
        .describe("Groups: answer mentions and replies, every message, or none."),
    })
    .prefault({}),
};

export function accountsOf<Shape extends z.ZodRawShape>(keys: Shape) {
  const account = z.strictObject({ enabled, agent: channelKeys.agent, ...keys });
  return z.record(name, account).default({}).describe("One entry per bot.");
}
