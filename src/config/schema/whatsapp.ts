import { z } from "zod";
import { channelKeys, oneOf } from "./common.ts";

/** A phone number as people write it, as WhatsApp writes it. Anything else stays as it is. */
export function phoneDigits(text: string): string {
  return /^\+?[\d\s().-]+$/.test(text) ? text.replace(/\D/g, "") : text;
}

const route = z
  .strictObject({
    contact: z
      .string()
      .overwrite(phoneDigits)
      .regex(/^([1-9]\d{6,14}|\d+@lid)$/, 'write the number with its country code, such as "+15551234567"')
      .optional()
      .describe("A phone number, with its country code."),
    group: z.string().min(1).optional().describe("A group's id (`…@g.us`) or its whole name."),
    agent: z.string().optional().describe("The agent that answers there. Default: the channel's."),
  })
  .refine(({ contact, group }) => !contact !== !group, 'give it either a "contact" or a "group"');

export const whatsappSchema = z.strictObject({
  ...channelKeys,
  number: oneOf(["personal", "dedicated"])
    .default("personal")
    .describe("A personal number serves only the chat with yourself and the `routes`; a dedicated one, every chat."),
  routes: z.array(route).default([]).describe("Chats and their agents. The first match counts."),
  apiUrl: z
    .url({ protocol: /^wss?$/, error: "write a whole address, starting with ws:// or wss://" })
    .optional()
    .describe("The server's WebSocket. Default: WhatsApp's."),
});

export type WhatsAppSettings = Pick<z.output<typeof whatsappSchema>, "number" | "routes" | "apiUrl">;
