import { z } from "zod";
import { agentFor } from "../../access/users.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { recipeFor } from "../../sessions/run/recipes.ts";
import { changeSettings } from "../../sessions/settings.ts";
import { targetOf } from "../../sessions/target.ts";
import { type Route, route } from "../route.ts";

export function modelRoutes(
  parts: Pick<Pipeline, "config" | "sessions" | "runtimes" | "prompts" | "attachments" | "pool">,
): Route[] {
  const { config, pool } = parts;
  return [
    route({
      method: "GET",
      path: "/api/v1/models",
      summary: "The models that a runtime itself offers",
      access: "user",
      query: z.object({ agent: z.string().optional(), runtime: z.string().optional() }),
      reply: z.object({
        runtime: z.string(),
        models: z.array(z.object({ id: z.string(), name: z.string().optional() })),
      }),
      async handle({ principal, query }) {
        const defaults = {
          agent: agentFor(principal, config.current.defaultAgent),
          runtime: null,
          model: null,
        };
        const target = targetOf(
          config.current,
          { ...defaults, ...changeSettings(parts, defaults, principal, query) },
          principal,
        );
        return { runtime: target.runtime, models: await pool.models(await recipeFor(parts, target)) };
      },
    }),
  ];
}
