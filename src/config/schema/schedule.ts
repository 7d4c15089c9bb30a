import { z } from "zod";
import { chatAddress } from "./agents.ts";
import { count, enabled, mode, oneOf, seconds } from "./common.ts";
import { timezone } from "./node.ts";

export const ACTIVE_HOURS = /^([01]?\d|2[0-3]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-4]):([0-5]\d)$/;

/** What a job is, wherever it is defined. */
export const jobKeys = {
  schedule: z.string().min(1).max(200).describe("A cron expression, or words such as `Mondays at 8:30`."),
  timezone: timezone.optional().describe("Default: the agent's, else `node.timezone`."),
  agent: z.string().optional().describe("Default: `defaultAgent`."),
  runtime: z.string().toLowerCase().optional().describe("Default: the agent's."),
  model: z.string().optional().describe("Default: the agent's."),
  mode: mode.optional().describe("Default: the agent's."),
  timeout: z.number().positive().max(86_400).optional().describe("Seconds for the whole run. Default: 1800."),
  allow: z.array(z.string().min(1)).optional().describe("Rules on top of the agent's."),
  deliver: chatAddress.optional().describe("Where results go. Default: its creator, else the agent's `deliver`."),
  notify: z.boolean().optional().describe("Set to false to record results and send none."),
  precheck: z.string().min(1).optional().describe("A command. The agent runs only if it prints something."),
  heartbeat: z.boolean().optional().describe("Stay silent when there is nothing to report."),
  activeHours: z
    .string()
    .regex(ACTIVE_HOURS, 'write it as "08:00-22:00"')
    .optional()
    .describe("Run only within these hours, such as `08:00-22:00`."),
};

export const cronSchema = z.strictObject({
  enabled,
  name: z.string().optional().describe("Default: its key."),
  prompt: z.string().min(1).describe("What the agent is asked."),
  ...jobKeys,
});

export const schedulerSchema = z.strictObject({
  enabled: z.boolean().default(true).describe("Set to false to run no jobs, and hide their routes."),
  catchUpSeconds: seconds(3600, "How late a missed run may still start."),
  pauseAfterFailures: count(3, "Failures in a row that pause a job."),
  keepRuns: count(100, "Runs kept for each job, with their transcripts."),
});

export const HOOK_EVENTS = ["startup", "shutdown", "turn.start", "turn.end", "tool.before", "tool.after"] as const;

function isPattern(text: string): boolean {
  try {
    return new RegExp(text) instanceof RegExp;
  } catch {
    return false;
  }
}

export const hookSchema = z
  .strictObject({
    enabled,
    event: oneOf(HOOK_EVENTS).describe("When it runs."),
    agent: z.string().optional().describe("Default: every agent, or for a `prompt` the default one."),
    matcher: z
      .string()
      .refine(isPattern, "write a regular expression, such as Bash|Write")
      .optional()
      .describe("A regular expression for the tool's name or kind, or the turn's source or final state."),
    prompt: z.string().min(1).optional().describe("For `startup` and `shutdown`: what the agent is asked."),
    command: z.string().min(1).optional().describe("Runs in the workspace, with the event as JSON on standard input."),
    url: z.url().optional().describe("Gets the event as a JSON POST."),
    timeout: z.number().positive().max(3600).optional().describe("Seconds. Default: 30, or 1800 for a startup prompt."),
  })
  .refine(
    ({ event, prompt, command, url }) =>
      event === "startup" || event === "shutdown" ? prompt && !command && !url : !prompt && !command !== !url,
    'startup and shutdown take a "prompt"; other events take a "command" or a "url"',
  );
