import { z } from "zod";
import { discordSchema } from "./discord.ts";
import { gitlabSchema } from "./gitlab.ts";
import { slackSchema } from "./slack.ts";
import { telegramSchema } from "./telegram.ts";
import { webexSchema } from "./webex.ts";
import { whatsappSchema } from "./whatsapp.ts";

export const channelsSchema = z.strictObject({
  telegram: telegramSchema.optional(),
  discord: discordSchema.optional(),
  slack: slackSchema.optional(),
  gitlab: gitlabSchema.optional(),
  webex: webexSchema.optional(),
  whatsapp: whatsappSchema.optional(),
});
