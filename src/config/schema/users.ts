import { z } from "zod";
import { ROLES } from "../../core/principal.ts";
import { mode, oneOf } from "./common.ts";
import { budgetSchema } from "./usage.ts";

/** One spelling for each identity: the platform in lower case, and a phone number without its plus. */
export function asIdentity(text: string): string {
  return text.replace(/^\w+(?=:)/, (platform) => platform.toLowerCase()).replace(/^whatsapp:\+/, "whatsapp:");
}

const identity = z
  .string()
  .regex(/^[A-Za-z]+:[^\s@]\S*$/, 'write the platform and its id for the person, such as "telegram:1001"')
  .overwrite(asIdentity);

export const userSchema = z.strictObject({
  role: oneOf(ROLES).default("member").describe("Owners may do everything, guests only read."),
  ids: z.array(identity).default([]).describe("Their identities, such as `telegram:1001`."),
  agents: z.array(z.string()).optional().describe("The agents that they may use. Default: the default agent."),
  pin: z
    .strictObject({
      agent: z.string().optional().describe("The only agent that they reach."),
      runtime: z.string().toLowerCase().optional().describe("The only runtime that they use."),
      model: z.string().optional().describe("The only model that they use."),
    })
    .optional(),
  trusted: z.boolean().default(false).describe("A member who approves their own commands, and so owns the machine."),
  maxMode: mode.optional().describe("The most that a member's turns may do. Default: `ask`."),
  budget: budgetSchema.default({}).describe("Caps on what their turns spend."),
  schedule: z.boolean().optional().describe("Whether they may schedule jobs. Default: all but guests."),
  blocked: z.boolean().default(false).describe("Ignore them everywhere, and offer no pairing."),
});
