import { z } from "zod";
import { ADDRESS_PATTERN } from "../../core/address.ts";
import { count, enabled, environment, mode, seconds } from "./common.ts";
import { timezone } from "./node.ts";
import { budgetSchema } from "./usage.ts";

export const chatAddress = z
  .string()
  .regex(ADDRESS_PATTERN, 'write the platform and the chat\'s id, such as "telegram:1001"');

const mcpServerSchema = z.union(
  [
    z.object({
      command: z.string().describe("The program of a local server."),
      args: z.array(z.string()).default([]).describe("Its arguments."),
      env: environment.describe("Its environment."),
    }),
    z.object({
      url: z.url().describe("The address of a remote server."),
      headers: environment.describe("Sent with each request."),
    }),
  ],
  'give it a "command" (with "args" and "env") or a "url" (with "headers")',
);

const sandboxHost = z
  .string()
  .toLowerCase()
  .regex(
    /^(localhost|(\*\.)?[\w-]+(\.[\w-]+)+)(:\d{1,5})?$/,
    'write a host, such as "example.com", "*.example.com" or "127.0.0.1:5432"',
  );

const sandboxSchema = z.union(
  [
    z.boolean(),
    z.strictObject({
      hosts: z.array(sandboxHost).default([]).describe("Further hosts that it may reach, such as `*.example.com`."),
      read: z.array(z.string().min(1)).default([]).describe("Hidden folders that it may read, such as `~/.rustup`."),
    }),
  ],
  'write true, or an object such as { "hosts": ["example.com"] }',
);

export const agentSchema = z.strictObject({
  enabled,
  name: z.string().optional().describe("The name that it goes by. Default: its key."),
  description: z.string().default("").describe("What it is for; shown in lists and told to the agent."),
  mentions: z
    .array(z.string().regex(/^@?[\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*$/u, "write one word, such as @coder"))
    .default([])
    .describe("Handles, such as `@coder`, by which people and other agents call it in a chat."),
  chats: z
    .array(z.string().regex(ADDRESS_PATTERN, "write an address, such as telegram:-100200#7"))
    .default([])
    .describe("The chats, topics and threads that it answers in, such as `telegram:-100200#7`."),
  workspace: z.string().min(1).optional().describe("Its folder. Default: `workspaces/<key>` in the home."),
  runtime: z.string().toLowerCase().default("claude").describe("What does the thinking."),
  model: z.string().optional().describe("Default: the runtime's own."),
  provider: z.string().optional().describe("A key of `providers`. Needed for `api`; puts a CLI on that API key."),
  mode: mode.default("ask").describe("What it may do unasked."),
  sandbox: sandboxSchema.default(false).describe("Confines its whole runtime: `true`, or `{ hosts, read }`."),
  workers: z.boolean().default(false).describe("Runs its runtimes on workers, and never on this machine."),
  allow: z.array(z.string().min(1)).default([]).describe("Rules for what runs without asking, such as `npm test`."),
  allowedTools: z
    .array(z.string().regex(/^[\w.-]+\*?$/, 'name a whole tool, such as "Bash"; rules for commands go in "allow"'))
    .optional()
    .describe("The only tools that it may use, such as `Read`, `Write`, `Bash`, `WebFetch`. Default: all."),
  fallback: z
    .array(z.string().toLowerCase())
    .default([])
    .describe("Runtimes that take over when its own cannot answer."),
  deliver: chatAddress.optional().describe("Where its unattended results go, such as `telegram:1001`."),
  sendTo: z.array(chatAddress).default([]).describe("Further chats that it may write to unasked."),
  budget: budgetSchema.default({}).describe("Caps on what it spends."),
  env: environment.describe("Extra environment for its processes."),
  mcpServers: z.record(z.string(), mcpServerSchema).default({}).describe("Its own MCP servers."),
  setup: z.string().min(1).optional().describe("A command that makes a fresh worktree buildable, such as `npm ci`."),
  copy: z
    .array(
      z
        .string()
        .regex(/^(?![/~]|(.*\/)?\.\.(\/|$)|\.?\/?$|(\.\/)?\.git(\/|$))/, "name a file or folder inside the workspace"),
    )
    .default([])
    .describe("Files that git does not carry and a fresh worktree needs, such as `.env`."),
  check: z.string().min(1).optional().describe("A command that judges each result of a race, such as `npm test`."),
  timezone: timezone.optional().describe("For its jobs, and the time that it is told. Default: `node.timezone`."),
  freshAfterSeconds: z
    .number()
    .positive()
    .max(1e9)
    .optional()
    .describe("Idle time after which a conversation starts afresh from a summary. Default: never."),
  maxSteps: count(100, "The most model calls in one turn."),
  timeout: seconds(300, "Seconds of silence after which a turn is stopped."),
  maxConcurrent: count(4, "Its turns that run at once; more wait."),
  rateLimit: z
    .strictObject({
      perMinute: count(10, "Turns a minute, from everyone but owners."),
      perHour: count(100, "Turns an hour, from everyone but owners."),
    })
    .prefault({}),
});
