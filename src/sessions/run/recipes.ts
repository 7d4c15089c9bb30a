import type { ConfigSource } from "../../config/config.ts";
import type { PromptBuilder } from "../../context/prompt.ts";
import type { Turn } from "../../core/turn.ts";
import type { Recipe } from "../../runtimes/pool.ts";
import type { RuntimeRegistry } from "../../runtimes/registry.ts";
import type { Attachments } from "../../workspaces/attachments.ts";
import type { SessionRecords } from "../session-records.ts";
import { workingAgent } from "../working-folder.ts";

interface RecipeParts {
  config: ConfigSource;
  sessions: SessionRecords;
  runtimes: RuntimeRegistry;
  prompts: PromptBuilder;
  attachments: Attachments;
}

/** Names the runtime's own session. A sandbox keeps its sessions apart, and so do workers. */
export function keyOf({ agent, runtimeName, launch }: Recipe): string {
  return `${agent} ${runtimeName} ${launch.workspace}${launch.sandbox ? " sandboxed" : ""}${launch.onWorker ? " on workers" : ""}`;
}

/** Spares and turns both get their recipe here, which is what makes a spare fit. */
export async function recipeFor(
  parts: RecipeParts,
  target: Pick<Turn, "agent" | "runtime" | "model"> & Partial<Pick<Turn, "sessionId">>,
): Promise<Recipe> {
  const agent = workingAgent(parts, target);
  const runtime = await parts.runtimes.loadFor(agent, target.runtime);
  const choice = { agent, runtime: target.runtime, model: target.model ?? undefined };
  const { sessionId } = target;
  const occupant =
    agent.sandbox && sessionId ? { sessionId, attachmentFolder: parts.attachments.folderOf(sessionId) } : undefined;
  const launch = parts.runtimes.launchFor(choice, parts.prompts.stable(agent, runtime.traits.readsFiles), occupant);
  return { agent: agent.id, runtimeName: target.runtime, runtime, launch };
}
