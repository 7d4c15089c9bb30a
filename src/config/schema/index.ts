import { z } from "zod";
import { agentSchema } from "./agents.ts";
import { channelsSchema } from "./channels.ts";
import { name } from "./common.ts";
import { contextSchema, wikiSchema } from "./knowledge.ts";
import { meshSchema } from "./mesh.ts";
import { limitsSchema, nodeSchema } from "./node.ts";
import { providerSchema, runtimeSchema } from "./runtimes.ts";
import { cronSchema, hookSchema, schedulerSchema } from "./schedule.ts";
import { usageSchema } from "./usage.ts";
import { userSchema } from "./users.ts";
import { voiceSchema } from "./voice.ts";
import { webhooksSchema } from "./webhooks.ts";
import { workersSchema } from "./workers.ts";

export const configSchema = z.strictObject({
  $schema: z.string().optional().describe("The JSON Schema, for editors."),
  node: nodeSchema.prefault({}),
  providers: z.record(name, providerSchema).default({}),
  runtimes: z.record(name, runtimeSchema).default({}),
  defaultAgent: z.string().optional().describe("Default: the first agent."),
  agents: z.record(name, agentSchema).prefault({ main: {} }),
  users: z.record(name, userSchema).default({}),
  channels: channelsSchema.prefault({}),
  voice: voiceSchema.prefault({}),
  webhooks: webhooksSchema,
  crons: z.record(name, cronSchema).default({}),
  hooks: z.record(name, hookSchema).default({}),
  mesh: meshSchema.prefault({}),
  scheduler: schedulerSchema.prefault({}),
  context: contextSchema.prefault({}),
  wiki: wikiSchema.prefault({}),
  usage: usageSchema.prefault({}),
  workers: workersSchema.optional(),
  limits: limitsSchema.prefault({}),
});

/** The file's content with its defaults filled in. */
export type Settings = z.output<typeof configSchema>;
