import type { Turn } from "../../core/turn.ts";
import type { Recipe } from "../../runtimes/pool.ts";
import type { Pipeline } from "../index.ts";
import { workingAgent } from "../working-folder.ts";

type Parts = Pick<Pipeline, "config" | "sessions" | "runtimes" | "prompts" | "attachments">;

/** Names the runtime's own session. A sandbox keeps its sessions apart, and so do workers. */
export function keyOf({ agent, runtimeName, launch }: Recipe): string {
  return `${agent} ${runtimeName} ${launch.workspace}${launch.sandbox ? " sandboxed" : ""}${launch.onWorker ? " on workers" : ""}`;
}

/** Spares and turns both get their recipe here, which is what makes a spare fit. */
export async function recipeFor(
  parts: Parts,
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
