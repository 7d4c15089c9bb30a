import { z } from "zod";
import type { ActivityEntry } from "../../sessions/activity.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { EventStream } from "../event-stream.ts";
import { isoTime, type Route, route } from "../route.ts";

/** A reader who has missed more than this is told to reload instead. */
const MAX_REPLAYED = 10_000;

export function eventRoutes({ activity }: Pick<Pipeline, "activity">): Route[] {
  return [
    route({
      method: "GET",
      path: "/api/v1/events",
      summary: "All activity that the caller may see. Resume with Last-Event-ID",
      access: "user",
      query: z.object({ chunks: z.stringbool().default(false).describe("Include the pieces of answers.") }),
      reply: "text/event-stream",
      handle({ principal, query, context }) {
        const stream = new EventStream(context);
        const send = ({ id, atMs, sessionId, turnId, scope, event }: ActivityEntry) => {
          if (!maySee(principal, scope) || (event.type === "chunk" && !query.chunks)) return;
          stream.send({ ...event, session_id: sessionId, turn_id: turnId, at: isoTime(atMs) }, id);
        };
        const lastId = Number.parseInt(context.req.header("last-event-id") ?? "", 10);
        const missed = Number.isSafeInteger(lastId) ? activity.after(lastId, MAX_REPLAYED + 1) : [];
        if (missed.length > MAX_REPLAYED) stream.send({ type: "gap" });
        else for (const entry of missed) send(entry);
        stream.onClose(activity.watchAll(send));
        return stream.response;
      },
    }),
  ];
}
