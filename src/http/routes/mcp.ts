import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { Pipeline } from "../../sessions/index.ts";
import type { Toolbox } from "../../tools/toolbox.ts";
import { parseJson, readBody } from "../body.ts";
import { bearerOf } from "../guard.ts";
import { type Route, route } from "../route.ts";

export const MCP_PATH = "/mcp";

export function mcpRoutes({ pool, toolbox }: Pick<Pipeline, "pool"> & { toolbox: Toolbox }): Route[] {
  return (["POST", "GET"] as const).map((method) =>
    route(`${method} ${MCP_PATH}`, {
      summary: "The gateway's tools over MCP. It takes only the credential that a runtime was started with",
      access: "public",
      counts: "refusals",
      reply: z.looseObject({}),
      async handle({ context }) {
        const token = bearerOf(context) ?? "";
        if (!pool.knows(token))
          throw new UserError("unauthorized", "This route takes only a runtime's own credential.");
        // MCP's way of saying that the server opens no stream of its own.
        if (method === "GET") return context.body(null, 405, { allow: "POST" });
        const [body, { serveMcp }] = await Promise.all([readBody(context), import("../../tools/mcp-server.ts")]);
        return serveMcp(toolbox, token, context.req.raw, parseJson(body));
      },
    }),
  );
}
