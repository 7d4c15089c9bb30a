import { z } from "zod";
import { seconds, secret, webUrl } from "./common.ts";

export const voiceSchema = z
  .strictObject({
    url: webUrl.optional().describe("An OpenAI-compatible Whisper API, such as `https://api.openai.com/v1`."),
    apiKey: secret("Its key.").optional(),
    model: z.string().default("whisper-1").describe("Its model."),
    language: z.string().optional().describe("The language that it should expect, such as `en`. Default: detected."),
    command: z
      .array(z.string().min(1))
      .min(1)
      .optional()
      .describe("Or a program and its arguments, which prints the transcript. `{file}` stands for the recording."),
    timeout: seconds(120, "Seconds that one transcription may take."),
  })
  .refine(({ url, command }) => !(url && command), 'give it a "url" or a "command", not both');
