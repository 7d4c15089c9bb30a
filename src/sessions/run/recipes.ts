import type { ConfigSource } from "../../config/config.ts";
import type { PromptBuilder } from "../../context/prompt.ts";
import type { Turn } from "../../core/turn.ts";
import type { Recipe } from "../../runtimes/pool.ts";
import type { RuntimeRegistry } from "../../runtimes/registry.ts";
import type { SessionRecords } from "../session-records.ts";
import { workingAgent } from "../working-folder.ts";

interface RecipeParts {
  config: ConfigSource;
  sessions: SessionRecords;
  runtimes: RuntimeRegistry;
  prompts: PromptBuilder;
}

/** Spares and turns both get their recipe here, which is what makes a spare fit. */
export async function recipeFor(
  parts: RecipeParts,
  target: Pick<Turn, "agent" | "runtime" | "model"> & Partial<Pick<Turn, "sessionId">>,
): Promise<Recipe> {
  const agent = workingAgent(parts, target);
  const runtime = await parts.runtimes.load(target.runtime);
  const choice = { agent, runtime: target.runtime, model: target.model ?? undefined };
  const launch = parts.runtimes.launchFor(choice, parts.prompts.stable(agent, runtime.traits.readsFiles));
  return { agent: agent.id, runtimeName: target.runtime, runtime, launch };
}
