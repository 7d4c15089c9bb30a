// How a turn is shown over HTTP: whole, or as a stream.

import type { Context } from "hono";
import { z } from "zod";
import { UserError } from "../core/errors.ts";
import type { Principal } from "../core/principal.ts";
import { hasEnded, TURN_STATES, type Turn } from "../core/turn.ts";
import { eventOf } from "../sessions/approvals/approvals.ts";
import type { Pipeline } from "../sessions/index.ts";
import { maySee } from "../sessions/scope.ts";
import { EventStream } from "./event-stream.ts";
import { presenter } from "./present.ts";

export const turnSchema = z.object({
  turn_id: z.string(),
  session_id: z.string(),
  state: z.enum(TURN_STATES),
  kind: z.enum(["prompt", "command"]).describe("A command and its reply stay out of the transcript."),
  query: z.string(),
  agent: z.string(),
  runtime: z.string(),
  model: z.string(),
  response: z.string().optional(),
  error: z.string().optional(),
  notes: z.array(z.string()).optional().describe("Lines of Markdown from the gateway, such as which files changed."),
  buttons: z
    .array(z.object({ label: z.string(), command: z.string() }))
    .optional()
    .describe("To press one, send its command."),
  switch_to: z.string().optional().describe("A command moved the caller to this session."),
  tokens: z.number().optional(),
  cost_usd: z.number().optional(),
  estimated: z.enum(["cost", "tokens"]).optional().describe("What the runtime did not report: `tokens` implies both."),
  created_at: z.string(),
  started_at: z.string().optional(),
  finished_at: z.string().optional(),
});

/** Someone else's turn looks like none at all. */
export function visibleTurn({ turnRecords }: Pipeline, principal: Principal, id: string): Turn {
  const turn = turnRecords.get(id);
  if (turn && maySee(principal, turn.scope)) return turn;
  throw new UserError("not_found", `There is no turn "${id}".`);
}

const presentTurn = presenter(turnSchema);

export function viewTurn(turn: Turn): z.input<typeof turnSchema> {
  const { id, text, model, notes, buttons, usage } = turn;
  return presentTurn({
    ...turn,
    ...usage,
    turnId: id,
    query: text,
    model: model ?? "default",
    notes: notes?.length ? notes : undefined,
    buttons: buttons?.length ? buttons : undefined,
    tokens: usage && usage.inputTokens + usage.outputTokens,
  });
}

/** Streams a turn from wherever it has got to. Closing the stream leaves the turn running. */
export function streamTurn(
  { activity, executor, turnRecords, approvals }: Pipeline,
  context: Context,
  turn: Turn,
): Response {
  const stream = new EventStream(context);
  const end = (ended: Turn) => {
    const { query: _query, error, ...view } = viewTurn(ended);
    stream.send(ended.state === "done" ? { type: "done", ...view } : { type: "error", message: error, ...view });
    stream.end();
  };
  stream.send({ type: "start", turn_id: turn.id, session_id: turn.sessionId });
  if (hasEnded(turn)) {
    end(turn);
    return stream.response;
  }

  const live = executor.liveIn(turn.sessionId);
  if (live?.turn.id === turn.id) {
    for (const { event } of activity.ofTurn(turn.id)) {
      if (event.type === "tool" || event.type === "tool_result" || event.type === "file") stream.send(event);
    }
    if (live.text) stream.send({ type: "chunk", text: live.text });
    for (const request of approvals.openIn(turn.sessionId)) stream.send(eventOf(request));
  }
  const unwatch = activity.watchTurn(turn.id, ({ event }) => {
    if (event.type === "finished") end(turnRecords.get(turn.id) ?? turn);
    else stream.send(event);
  });
  stream.onClose(unwatch);
  return stream.response;
}
