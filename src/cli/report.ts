// What `daemon start` and `daemon status` say about a gateway.
import type { z } from "zod";
import type { AccountStatus } from "../channels/hub.ts";
import type { agentList } from "../http/routes/status.ts";
import { type Client, wrongToken } from "./client.ts";
import { formatTable } from "./output.ts";

const HEALTH_PATIENCE_MS = 10_000;

export type AgentView = z.output<typeof agentList>[number];

export interface Health {
  version: string;
  uptime: number;
  agents: AgentView[];
  channels: AccountStatus[];
  crons?: { name: string; description: string; status: string; last_status?: string }[];
  mesh?: { name: string; url: string; healthy?: boolean }[];
  turns: { running: number; queued: number };
  problems: string[];
  /** Likely trouble that only a turn can confirm. */
  warnings?: string[];
  owner_code?: string;
}

export async function readHealth(client: Client): Promise<Health> {
  const health = await client.get<Health>("/health", HEALTH_PATIENCE_MS);
  // Anyone gets the bare status.
  if (!health.problems) throw wrongToken();
  return health;
}

function peerState(healthy: boolean | undefined): string {
  if (healthy === undefined) return "not checked yet";
  return healthy ? "ok" : "failed";
}

export function describeParts({ agents, channels, crons = [], mesh = [] }: Health): string {
  return formatTable([
    ...agents.map(({ id, runtime, model, mode, workspace }) => {
      return ["  Agent", id, `${model ? `${runtime} (${model})` : runtime}, mode ${mode}, in ${workspace}`];
    }),
    ...channels.map(({ channel, account, handle, state }) => {
      return ["  Bot", `${channel} ${account}`, handle ? `${handle}, ${state}` : state];
    }),
    ...crons.map(({ name, description, status, last_status }) => {
      return ["  Job", name, `${description}, ${status}${last_status ? `, last run ${last_status}` : ""}`];
    }),
    ...mesh.map(({ name, url, healthy }) => ["  Peer", name, `${url}, ${peerState(healthy)}`]),
  ]);
}

/** What the owner has to act on, one line each. */
export function describeNeeds({ problems, warnings = [], channels, owner_code }: Health): string[] {
  const needs = [...problems, ...warnings].map((problem) => `Problem: ${problem}`);
  const bot = channels.find(({ state }) => state !== "failed");
  if (bot && owner_code) {
    needs.push(`To become the owner, send this code to ${bot.handle ?? "your bot"} in a private chat: ${owner_code}`);
  }
  return needs;
}
