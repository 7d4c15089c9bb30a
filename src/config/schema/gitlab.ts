import { z } from "zod";
import { enabled, oneOf, secret, webUrl } from "./common.ts";

const route = z.strictObject({
  project: z.string().min(1).describe("A project's path; `*` is a wildcard."),
  agent: z.string().describe("The agent that follows it."),
});

const agentMapping = z.strictObject({
  agentId: z.string().describe("The agent."),
  gitlabUsernames: z.array(z.string().min(1)).default([]).describe("An @mention of one of these calls it."),
  keywords: z.array(z.string().trim().min(1)).default([]).describe("So does one of these words."),
});

export const gitlabSchema = z.strictObject({
  enabled,
  host: webUrl.default("https://gitlab.com").describe("The GitLab server."),
  token: secret("An access token of the bot's own account, with the `api` scope."),
  webhookSecret: secret("The webhook's secret token."),
  routes: z.array(route).default([]).describe("Projects that are followed without a mention. The first match counts."),
  agentMappings: z.array(agentMapping).default([]),
  pipelines: z.array(z.string().toLowerCase()).default(["failed"]).describe("Pipeline statuses that start a turn."),
  policy: z
    .strictObject({
      group: oneOf(["all", "mention-required", "off"])
        .default("all")
        .describe("In routed projects: answer listed users always, only when called, or never."),
    })
    .prefault({}),
});

export type GitLabSettings = Omit<z.output<typeof gitlabSchema>, "enabled" | "policy">;
