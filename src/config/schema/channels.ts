import { z } from "zod";
import { gitlabSchema } from "./gitlab.ts";
import { telegramSchema } from "./telegram.ts";
import { webexSchema } from "./webex.ts";
import { whatsappSchema } from "./whatsapp.ts";

export const channelsSchema = z.strictObject({
  telegram: telegramSchema.optional(),
  gitlab: gitlabSchema.optional(),
  webex: webexSchema.optional(),
  whatsapp: whatsappSchema.optional(),
});
