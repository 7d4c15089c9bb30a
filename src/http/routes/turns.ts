import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import type { Turn } from "../../core/turn.ts";
import { openSession } from "../../sessions/direct.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { type Route, route } from "../route.ts";
import { streamTurn, turnSchema, viewTurn } from "../turn-view.ts";
import { sessionId } from "./sessions.ts";

export const taskReply = z.object({
  content: z.string(),
  error: z.string().optional(),
  tokensUsed: z.number(),
  duration: z.number().describe("Milliseconds."),
  session_id: z.string().optional(),
});

export function viewTask(turn: Turn): z.input<typeof taskReply> {
  const { response = "", error, tokens = 0, session_id } = viewTurn(turn);
  return { content: response, error, tokensUsed: tokens, duration: Date.now() - turn.createdAtMs, session_id };
}

export function turnRoutes(parts: Pipeline): Route[] {
  const { store, turnRecords, executor, intake } = parts;

  function visibleTurn(principal: Principal, id: string): Turn {
    const turn = turnRecords.get(id);
    if (turn && maySee(principal, turn.scope)) return turn;
    throw new UserError("not_found", `There is no turn "${id}".`);
  }

  return [
    route({
      method: "POST",
      path: "/task",
      summary: "Give an agent one task, in a session of its own unless one is named",
      access: "user",
      body: z.object({ agent: z.string().optional(), message: z.string(), session_id: sessionId.optional() }),
      reply: taskReply,
      async handle({ principal: sender, body }) {
        const { id } = store.transaction(() => {
          const session = openSession(parts, sender, body.session_id, { agent: body.agent });
          const origin = { source: "http", oneShot: !body.session_id };
          return intake.submit({ session, sender, text: body.message, origin, plain: true });
        });
        return viewTask(await intake.outcome(id));
      },
    }),
    route({
      method: "GET",
      path: "/api/v1/turns/:id",
      summary: "A turn's state and outcome",
      access: "user",
      reply: turnSchema,
      handle: ({ principal, param }) => viewTurn(visibleTurn(principal, param("id"))),
    }),
    route({
      method: "GET",
      path: "/api/v1/turns/:id/stream",
      summary: "Pick up a turn's stream from wherever it has got to",
      access: "user",
      reply: "text/event-stream",
      handle: ({ principal, param, context }) => streamTurn(parts, context, visibleTurn(principal, param("id"))),
    }),
    route({
      method: "POST",
      path: "/api/v1/turns/:id/cancel",
      summary: "Stop a turn, and reply once its processes are gone",
      access: "user",
      reply: turnSchema,
      async handle({ principal, param }) {
        await executor.cancel(visibleTurn(principal, param("id")), principal);
        return viewTurn(visibleTurn(principal, param("id")));
      },
    }),
  ];
}
