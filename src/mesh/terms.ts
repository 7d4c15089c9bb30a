// What travels with a task in its message's metadata. It can only lower the rights of the caller's token.
import { z } from "zod";
import type { Config } from "../config/config.ts";
import { MODES } from "../core/principal.ts";

/** The most file content in one message or task. */
export const MAX_INLINE_BYTES = 20 * 2 ** 20;
/** Room for that in base64, and for the text. */
export const MAX_MESSAGE_BYTES = 40 * 2 ** 20;

export const termsSchema = z.object({
  agent: z.string().optional(),
  /** How many times the task has passed between machines, this time included. */
  hops: z.int().positive().default(1),
  maxMode: z.enum(MODES).default("yolo"),
  trusted: z.boolean().default(true),
  unattended: z.boolean().default(false),
  /** On an answer: the approval or question that it is for. */
  request: z.string().optional(),
});

export type Terms = z.output<typeof termsSchema>;

/** The metadata of an `input-required` status. A foreign agent sends none, and so asks a plain question. */
export const requestSchema = z.object({
  request: z.string().optional(),
  mayAnswer: z.boolean().default(true),
  approval: z.object({ tool: z.string(), summary: z.string(), reason: z.string() }).optional(),
  question: z.object({ text: z.string(), options: z.array(z.string()).max(50) }).optional(),
});

/** The metadata of a gateway's task. */
export const usageSchema = z.object({ inputTokens: z.int().nonnegative(), outputTokens: z.int().nonnegative() });

export function sharedAgents({ mesh, defaultAgent }: Config): string[] {
  return mesh.share ?? [defaultAgent];
}
