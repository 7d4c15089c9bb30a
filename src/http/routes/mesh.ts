import type { Context } from "hono";
import { z } from "zod";
import type { IncomingParts } from "../../mesh/incoming.ts";
import type { Outgoing } from "../../mesh/outgoing.ts";
import type { Peers } from "../../mesh/peers.ts";
import { MAX_MESSAGE_BYTES } from "../../mesh/terms.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { outgoingOf } from "../body.ts";
import { EventStream, requireRoomForStream } from "../event-stream.ts";
import { isoTime } from "../present.ts";
import { type Route, route } from "../route.ts";
import { runTask, taskReply } from "./turns.ts";

const loadServer = () => import("../../mesh/server.ts");
const word = z.string().regex(/^[^\s/]+$/, "write a name, with no space or slash");

const peerList = z.array(
  z.object({
    name: z.string(),
    url: z.string(),
    healthy: z.boolean().optional(),
    agents: z.array(z.string()),
    problem: z.string().optional(),
    tasks: z.array(
      z.object({
        turn_id: z.string(),
        state: z.enum(["running", "waiting"]),
        deadline: z.string().optional().describe("While the peer cannot be reached: when the task is given up."),
      }),
    ),
  }),
);

export function meshRoutes(parts: IncomingParts & Pipeline, peers: Peers, outgoing: Outgoing): Route[] {
  const { config, redactor } = parts;

  /** Callers send their token only to the origin that they asked, so the card names that one. */
  function baseUrlOf(context: Context): string {
    const { publicUrl } = config.current.node;
    const asked = new URL(context.req.url);
    const isProxied = context.req.header("x-forwarded-for") ?? context.req.header("x-forwarded-proto");
    if (publicUrl && (isProxied || new URL(publicUrl).host === asked.host)) return publicUrl.replace(/\/+$/, "");
    return context.req.header("x-forwarded-proto") === "https" ? `https://${asked.host}` : asked.origin;
  }

  async function pump(replies: AsyncIterable<object>, stream: EventStream): Promise<void> {
    for await (const reply of replies) stream.sendData(redactor.hideInJson(JSON.stringify(reply)));
    stream.end();
  }

  return [
    route("GET /.well-known/agent-card.json", {
      summary: "The A2A card, which lists the shared agents",
      access: "public",
      reply: z.unknown(),
      async handle({ context }) {
        return (await loadServer()).cardJson(config.current, baseUrlOf(context), context.req.header("a2a-version"));
      },
    }),
    route("POST /a2a", {
      summary: "A2A's JSON-RPC, in protocol 1.0 or 0.3",
      access: "user",
      body: z.looseObject({}),
      maxBodyBytes: MAX_MESSAGE_BYTES,
      reply: z.unknown(),
      async handle({ principal: caller, body, context }) {
        if (/stream|subscribe/i.test(String(body.method))) requireRoomForStream(context);
        const gone = new AbortController();
        outgoingOf(context).once("close", () => gone.abort());
        const call = { caller, baseUrl: baseUrlOf(context), signal: gone.signal };
        const result = await (await loadServer()).serveRpc(parts, call, body, context.req.header("a2a-version"));
        if ("reply" in result) return result.reply;
        const stream = new EventStream(context);
        void pump(result.stream, stream).catch((error) => parts.log.error({ err: error }, "An A2A stream failed"));
        return stream.response;
      },
    }),
    route("GET /mesh", {
      summary: "The peers that the caller may use, checked now, with their open tasks",
      access: "user",
      reply: peerList,
      async handle({ principal }) {
        const statuses = await peers.check(principal);
        const open = outgoing.openFor(principal);
        return statuses.map((status) => ({
          ...status,
          tasks: open
            .filter(({ peer }) => peer === status.name)
            .map(({ turnId, deadlineMs }) => ({
              turn_id: turnId,
              state: deadlineMs ? ("waiting" as const) : ("running" as const),
              deadline: isoTime(deadlineMs),
            })),
        }));
      },
    }),
    route("POST /mesh/task", {
      summary: "Give a peer's agent one task, and wait for its answer",
      access: "user",
      body: z.object({ peer: word, agent: word.optional(), message: z.string().trim().min(1) }),
      reply: taskReply,
      handle({ principal: sender, body }) {
        const text = `/mesh ${peers.require(sender, body.peer).name}/${body.agent ?? ""} ${body.message}`;
        return runTask(parts, { sender, text, origin: { source: "http" } });
      },
    }),
  ];
}
