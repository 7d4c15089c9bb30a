import type { Plan } from "../plan.ts";
import { addAgents } from "./agents.ts";
import { addChannels } from "./channels.ts";
import { addJobs } from "./jobs.ts";
import { openState } from "./state.ts";

export function readOpenClaw(plan: Plan): void {
  const state = openState(plan);
  const agents = addAgents(state);
  const defaultAgent = agents[0]?.id ?? "main";
  plan.setDefaultAgent(defaultAgent);
  addChannels(state, defaultAgent);
  addJobs(state, agents, defaultAgent);
  for (const key of ["hooks", "plugins", "mcp", "gateway"].filter((one) => state.config[one])) {
    plan.leave(`The settings under "${key}"`, "They are particular to OpenClaw.");
  }
  plan.leave("Past conversations and OpenClaw's own jobs", "They are particular to OpenClaw.");
  plan.leave("Subscription sign-ins", "Each CLI keeps its own.");
}
