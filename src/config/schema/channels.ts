import { z } from "zod";
import { telegramSchema } from "./telegram.ts";

export const channelsSchema = z.strictObject({
  telegram: telegramSchema.optional(),
});
