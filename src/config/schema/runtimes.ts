import { z } from "zod";
import { environment, oneOf, webUrl } from "./common.ts";

export const BUILT_IN_RUNTIMES = ["claude", "codex", "gemini", "opencode", "copilot", "pi", "devin", "api"] as const;

export const providerSchema = z.strictObject({
  api: oneOf(["openai", "anthropic"]).default("openai").describe("The protocol that it speaks."),
  baseUrl: webUrl.optional().describe("Ends where the API's own paths begin, so usually in `/v1`."),
  apiKey: z.string().optional().describe("Leave out for a server that needs none."),
  contextWindow: z.int().positive().optional().describe("The model's window in tokens."),
});

export const runtimeSchema = z.strictObject({
  command: z
    .string()
    .min(1)
    .optional()
    .describe("The program, if not the usual one on the PATH. Under a name that is not built in, any ACP agent."),
  args: z.array(z.string()).default([]).describe("Arguments that go before the gateway's own."),
  env: environment.describe("Extra environment. A provider's API key reaches a CLI only when it is named here."),
});
