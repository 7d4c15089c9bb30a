import { z } from "zod";
import { openSession } from "../../sessions/direct.ts";
import type { Pipeline } from "../../sessions/index.ts";
import type { Input } from "../../sessions/intake.ts";
import { type Route, route } from "../route.ts";
import { streamTurn, turnSchema, viewTurn, visibleTurn } from "../turn-view.ts";
import { requireOwnName, sessionId } from "./sessions.ts";

export const taskReply = z.object({
  content: z.string(),
  error: z.string().optional(),
  tokensUsed: z.number(),
  duration: z.number().describe("Milliseconds."),
  session_id: z.string().optional(),
});

/** Runs one message to its end, in the named session or else a new one. */
export async function runTask(
  parts: Pipeline,
  input: Omit<Input, "session">,
  where: { session_id?: string; agent?: string } = {},
): Promise<z.input<typeof taskReply>> {
  const { store, intake } = parts;
  requireOwnName(parts, input.sender, where.session_id);
  const { id, createdAtMs } = store.overlapped(() => {
    const session = openSession(parts, input.sender, where.session_id, { agent: where.agent });
    return intake.submit({ ...input, session });
  });
  const { response = "", error, tokens = 0, session_id } = viewTurn(await intake.outcome(id));
  return { content: response, error, tokensUsed: tokens, duration: Date.now() - createdAtMs, session_id };
}

export function turnRoutes(parts: Pipeline): Route[] {
  return [
    route("POST /task", {
      summary: "Give an agent one task, in a session of its own unless one is named",
      access: "user",
      body: z.object({ agent: z.string().optional(), message: z.string(), session_id: sessionId.optional() }),
      reply: taskReply,
      handle({ principal: sender, body }) {
        const origin = { source: "http", oneShot: !body.session_id };
        return runTask(parts, { sender, text: body.message, origin, plain: true }, body);
      },
    }),
    route("GET /api/v1/turns/:id", {
      summary: "A turn's state and outcome",
      access: "user",
      reply: turnSchema,
      handle: ({ principal, param }) => viewTurn(visibleTurn(parts, principal, param("id"))),
    }),
    route("GET /api/v1/turns/:id/stream", {
      summary: "Pick up a turn's stream from wherever it has got to",
      access: "user",
      reply: "text/event-stream",
      handle: ({ principal, param, context }) => streamTurn(parts, context, visibleTurn(parts, principal, param("id"))),
    }),
    route("POST /api/v1/turns/:id/cancel", {
      summary: "Stop a turn, and reply once its processes are gone",
      access: "user",
      reply: turnSchema,
      async handle({ principal, param }) {
        await parts.executor.cancel(visibleTurn(parts, principal, param("id")), principal);
        return viewTurn(visibleTurn(parts, principal, param("id")));
      },
    }),
  ];
}
