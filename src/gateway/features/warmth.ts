import { recipeFor } from "../../sessions/run/recipes.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

/** Keeps a spare process ready for the default agent. */
export function warmthFeature(services: Services): Feature {
  const { config, pool, log } = services;

  async function prepareSpare(): Promise<void> {
    const agent = config.current.agents.get(config.current.defaultAgent);
    if (!agent) return;
    try {
      pool.prepare(await recipeFor(services, { agent: agent.id, runtime: agent.runtime, model: agent.model ?? null }));
    } catch (error) {
      // Its first turn will meet the same problem, and say so.
      log.debug({ err: error, agent: agent.id }, "No spare could be started");
    }
  }

  return {
    start() {
      pool.keepWarm();
      return prepareSpare();
    },
    reload: prepareSpare,
  };
}
