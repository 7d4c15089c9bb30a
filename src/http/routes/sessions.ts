import type { Context } from "hono";
import { z } from "zod";
import { LOCAL_OWNER, listOwners } from "../../access/users.ts";
import { UserError } from "../../core/errors.ts";
import { MODES, type Principal } from "../../core/principal.ts";
import type { Session } from "../../core/turn.ts";
import { isDerivedSessionId, openSession, settingsOf, visibleSession } from "../../sessions/direct.ts";
import { MAX_FILES_PER_TURN, withFiles } from "../../sessions/files/input.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { withModelResolved } from "../../sessions/models.ts";
import { recipeFor } from "../../sessions/run/recipes.ts";
import { isGroupScope, privateScope } from "../../sessions/scope.ts";
import { changeSettings } from "../../sessions/settings.ts";
import { modeOf, targetOf } from "../../sessions/target.ts";
import { errorReply } from "../app.ts";
import { requireRoomForStream } from "../event-stream.ts";
import { type Route, route } from "../route.ts";
import { streamTurn, turnSchema, viewTurn } from "../turn-view.ts";
import { uploadsIn } from "./files.ts";

export const sessionId = z
  .string()
  .regex(/^(?!\.\.?$)[^\p{C}/]{1,200}$/u, "use a name of at most 200 characters, with no slash");

const settings = z.object({
  agent: z.string().optional(),
  runtime: z.string().optional(),
  model: z.string().optional(),
  mode: z.enum(MODES).optional(),
});
const queryBody = z.object({
  query: z.string(),
  attachments: z
    .array(z.string())
    .max(MAX_FILES_PER_TURN)
    .optional()
    .describe("Ids of files uploaded to this session."),
});
export const sessionReply = z.object({
  session_id: z.string(),
  title: z.string(),
  agent: z.string(),
  runtime: z.string(),
  model: z.string(),
  mode: z.enum(MODES),
  open_turns: z
    .array(turnSchema)
    .describe("The running turn, then the queued ones with `query` cut to 2,000 characters."),
});

/** Anyone can take a free name first. An owner who then used it would talk where that person reads. */
export function requireOwnName({ config, sessions }: Pipeline, principal: Principal, id = ""): void {
  const scope = sessions.get(id)?.scope;
  if (!scope && isDerivedSessionId(id)) throw new UserError("conflict", "Only the gateway gives out ids of that form.");
  const owners = [LOCAL_OWNER.id, ...listOwners(config.current).map(([owner]) => owner)];
  const theirs = (principal.role === "owner" ? owners : [principal.id]).map(privateScope);
  if (!scope || theirs.includes(scope) || (isGroupScope(scope) && principal.role === "owner")) return;
  throw new UserError("conflict", "That session id is taken by someone else. Use another.");
}

export function sessionRoutes(parts: Pipeline): Route[] {
  const { config, intake, executor } = parts;

  function viewSession(session: Session, principal: Principal): z.input<typeof sessionReply> {
    const { agent, runtime, model } = targetOf(config.current, session, principal);
    const running = executor.liveIn(session.id)?.turn;
    const open = [...(running ? [running] : []), ...executor.queue.waitingIn(session.id)];
    const mode = modeOf(config.current, session, principal);
    return {
      session_id: session.id,
      title: session.title,
      agent,
      runtime,
      model: model ?? "default",
      mode,
      open_turns: open.map(viewTurn),
    };
  }

  async function applySettings(principal: Principal, id: string | undefined, given: z.output<typeof settings>) {
    const wish = await withModelResolved(parts, settingsOf(parts, principal, id), principal, given);
    return viewSession(openSession(parts, principal, id, wish), principal);
  }

  function submit(request: { principal: Principal; body: z.output<typeof queryBody>; context: Context }) {
    const { principal: sender, body, context } = request;
    const session = visibleSession(parts, sender, context.req.param("id") ?? "");
    const given = context.req.header("idempotency-key");
    const key = given ? JSON.stringify([sender.id, session.id, given]) : undefined;
    const input = withFiles(body.query, { source: "http" }, uploadsIn(parts, session.id, body.attachments));
    const turn = intake.submit({ ...parts.mentions.direct(body.query, session, sender), ...input, key });
    // Commands and typed answers are stored in other words, so only plain messages can be compared.
    const isComparable = key && turn.kind === "prompt" && !body.query.trimStart().startsWith("/");
    if (
      isComparable &&
      config.redactor.hide(turn.text.toWellFormed()) !== config.redactor.hide(input.text.toWellFormed())
    ) {
      throw new UserError("conflict", "This Idempotency-Key was used for another message. Send a new key.");
    }
    return turn;
  }

  return [
    route("POST /api/v1/sessions/create", {
      summary: "Make a session, or change the caller's own with this id",
      access: "user",
      body: settings.extend({ session_id: sessionId.optional() }),
      reply: sessionReply,
      handle({ principal, body }) {
        requireOwnName(parts, principal, body.session_id);
        return applySettings(principal, body.session_id, body);
      },
    }),
    route("PATCH /api/v1/sessions/:id", {
      summary: "Change a session's settings",
      access: "user",
      body: settings,
      reply: sessionReply,
      handle: ({ principal, param, body }) =>
        applySettings(principal, visibleSession(parts, principal, param("id")).id, body),
    }),
    route("GET /api/v1/sessions/:id", {
      summary: "A session's settings and open turns",
      access: "user",
      reply: sessionReply,
      handle: ({ principal, param }) => viewSession(visibleSession(parts, principal, param("id")), principal),
    }),
    route("POST /api/v1/sessions/:id/execute", {
      summary: "Run a message or a command, and reply when it ends",
      access: "user",
      body: queryBody,
      reply: turnSchema,
      async handle(request) {
        const turn = await intake.outcome(parts.store.overlapped(() => submit(request)).id);
        if (turn.state === "done") return viewTurn(turn);
        const { error = "", ...view } = viewTurn(turn);
        // A command's refusal is its answer, as it is in a chat.
        if (turn.kind === "command") return { ...view, response: error, error };
        return errorReply(request.context, "turn_failed", error, { ...view, query: undefined });
      },
    }),
    route("POST /api/v1/sessions/:id/stream", {
      summary: "Run a message or a command, and stream its events",
      access: "user",
      body: queryBody,
      reply: "text/event-stream",
      handle(request) {
        requireRoomForStream(request.context);
        return streamTurn(parts, request.context, submit(request));
      },
    }),
    route("POST /api/v1/sessions/:id/turns", {
      summary: "Store a message to be run. A repeated Idempotency-Key gives the same turn",
      access: "user",
      body: queryBody,
      reply: z.object({ turn_id: z.string() }),
      status: 202,
      handle: (request) => ({ turn_id: submit(request).id }),
    }),
    route("GET /api/v1/models", {
      summary: "The models that a runtime itself offers",
      access: "user",
      query: settings.pick({ agent: true, runtime: true }),
      reply: z.object({
        runtime: z.string(),
        models: z.array(z.object({ id: z.string(), name: z.string().optional() })),
      }),
      async handle({ principal, query }) {
        const fresh = { runtime: null, model: null, ...settingsOf(parts, principal, undefined) };
        const target = targetOf(
          config.current,
          { ...fresh, ...changeSettings(parts, fresh, principal, query) },
          principal,
        );
        return { runtime: target.runtime, models: await parts.pool.models(await recipeFor(parts, target)) };
      },
    }),
  ];
}
