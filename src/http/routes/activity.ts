import { z } from "zod";
import { parseAddress } from "../../core/address.ts";
import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import { TURN_STATES } from "../../core/turn.ts";
import type { Undelivered } from "../../sessions/delivery/outbox.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { TurnHistory, type TurnLine } from "../../sessions/turn-history.ts";
import { isoTime, presenter } from "../present.ts";
import { type Route, route, scopesOf } from "../route.ts";
import { turnSchema, viewTurn, visibleTurn } from "../turn-view.ts";

const PREVIEW_CHARS = 200;
const DAY_MS = 86_400_000;

const who = { user: z.string(), source: z.string().describe("A channel, `http`, `job` and so on.") };
const line = turnSchema
  .omit({ kind: true, model: true, response: true, notes: true, buttons: true, switch_to: true })
  .extend(who);
export const activityPage = z.object({
  turns: z.array(line),
  next: z.number().optional().describe("Pass as `before`. A page can be short or empty and still have one."),
});
export const turnTimeline = turnSchema.extend({
  ...who,
  events: z.array(z.looseObject({ type: z.string(), at: z.string() })),
});
const delivery = z.object({
  id: z.string(),
  state: z.enum(["retrying", "failed"]),
  address: z.string(),
  preview: z.string(),
  error: z.string(),
  turn_id: z.string().optional(),
  created_at: z.string(),
});
export const deliveryList = z.object({ deliveries: z.array(delivery) });
export const stats = z.object({
  uptime: z.number().describe("Seconds."),
  running: z.array(line),
  queued: z.number(),
  approvals: z.number().describe("Open approvals and questions."),
  undelivered: z.number(),
  today: z.object({ turns: z.number(), tokens: z.number(), cost_usd: z.number() }),
  last_24h: z.object({ turns: z.number(), failed: z.number(), sources: z.record(z.string(), z.number()) }),
});

const presentLine = presenter(line);
const presentDelivery = presenter(delivery);

const word = z.string().min(1).max(200).optional();
const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const activityQuery = z.object({
  q: word.describe("Part of the message."),
  state: z.enum(TURN_STATES).optional(),
  agent: word,
  user: word,
  source: word,
  session_id: word,
  since: time,
  until: time,
  before: z.coerce.number().int().positive().optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

const ownScope = (principal: Principal) => scopesOf(principal)?.[0];

export function activityRoutes(parts: Pipeline): Route[] {
  const { store, activity, outbox, channels, executor, approvals, ledger, redactor } = parts;
  const history = new TurnHistory(store);

  /** Hidden before it is cut, since half a secret would no longer be recognised. */
  const preview = (text: string) => redactor.hide(text).slice(0, PREVIEW_CHARS).toWellFormed();

  const viewLine = (turn: TurnLine) => presentLine({ ...turn, turnId: turn.id, query: preview(turn.text) });

  function viewDelivery(message: Undelivered) {
    const state = message.state === "failed" ? "failed" : "retrying";
    return presentDelivery({ ...message, id: message.key, state, preview: preview(message.text) });
  }

  function requireFailed(principal: Principal, key: string): Undelivered {
    const [message] = outbox.undelivered({ scope: ownScope(principal), key });
    if (!message) throw new UserError("not_found", "There is no such undelivered message.");
    if (message.state !== "failed") throw new UserError("conflict", "That message is still being tried.");
    return message;
  }

  return [
    route("GET /api/v1/stats", {
      summary: "Live figures: everyone's for an owner, else the caller's",
      access: "user",
      reply: stats,
      handle({ principal }) {
        const scope = ownScope(principal);
        const sinceMs = Date.now() - DAY_MS;
        const sources = history.countBySource(sinceMs, scope);
        const today = ledger.total({ fromDay: ledger.today, user: scope && principal.id });
        return {
          uptime: Math.round(process.uptime()),
          running: history.page({ scope, state: "running" }, executor.running.length || 1).lines.map(viewLine),
          queued: history.countOpenOrFailed("queued", 0, scope),
          approvals: approvals.open.filter((request) => maySee(principal, request.scope)).length,
          undelivered: outbox.undelivered({ scope }).length,
          today: { turns: today.turns, tokens: today.tokens, cost_usd: today.costUsd },
          last_24h: {
            turns: Object.values(sources).reduce((sum, count) => sum + count, 0),
            failed: history.countOpenOrFailed("failed", sinceMs, scope),
            sources,
          },
        };
      },
    }),
    route("GET /api/v1/activity", {
      summary: "The turns that the caller may see, newest first",
      access: "user",
      query: activityQuery,
      reply: activityPage,
      handle({ principal, query: { q, session_id, since, until, limit, before, ...exact } }) {
        const filter = { ...exact, text: q, sessionId: session_id, sinceMs: since, untilMs: until };
        const { lines, next } = history.page({ ...filter, scope: ownScope(principal) }, limit, before);
        return { turns: lines.map(viewLine), next };
      },
    }),
    route("GET /api/v1/activity/:id", {
      summary: "A turn with its timeline, which is kept for `limits.activityDays`",
      access: "user",
      reply: turnTimeline,
      handle({ principal, param }) {
        const turn = visibleTurn(parts, principal, param("id"));
        const events = activity.ofTurn(turn.id).map(({ atMs, event }) => ({ ...event, at: isoTime(atMs) }));
        return { ...viewTurn(turn), user: turn.sender.id, source: turn.origin.source, events };
      },
    }),
    route("GET /api/v1/deliveries", {
      summary: "The latest 200 messages that have not reached their chats",
      access: "user",
      reply: deliveryList,
      handle: ({ principal }) => ({ deliveries: outbox.undelivered({ scope: ownScope(principal) }).map(viewDelivery) }),
    }),
    route("POST /api/v1/deliveries/:id/retry", {
      summary: "Send a failed message again",
      access: "user",
      status: 202,
      handle({ principal, param }) {
        const { key, address } = requireFailed(principal, param("id"));
        if (!channels.find(parseAddress(address))) {
          throw new UserError("conflict", `The bot for ${address} is not running. Add it again, then retry.`);
        }
        outbox.retry(key);
      },
    }),
    route("DELETE /api/v1/deliveries/:id", {
      summary: "Give up on a failed message",
      access: "user",
      handle: ({ principal, param }) => outbox.discard(requireFailed(principal, param("id")).key),
    }),
  ];
}
