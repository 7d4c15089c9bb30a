import { z } from "zod";
import { gitlabSchema } from "./gitlab.ts";
import { telegramSchema } from "./telegram.ts";

export const channelsSchema = z.strictObject({
  telegram: telegramSchema.optional(),
  gitlab: gitlabSchema.optional(),
});
