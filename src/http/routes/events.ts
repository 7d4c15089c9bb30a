import { z } from "zod";
import type { ActivityEntry } from "../../sessions/activity.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { EventStream, frameOf } from "../event-stream.ts";
import { isoTime } from "../present.ts";
import { type Route, route } from "../route.ts";

/** A reader who has missed more than this is told to reload instead. */
const MAX_REPLAYED = 10_000;

/** Every reader is handed the same entry, so it is written out once. */
const frames = new WeakMap<ActivityEntry, string>();

function frameFor(entry: ActivityEntry): string {
  const { id, atMs, sessionId, turnId, event } = entry;
  const frame =
    frames.get(entry) ?? frameOf({ ...event, session_id: sessionId, turn_id: turnId, at: isoTime(atMs) }, id);
  frames.set(entry, frame);
  return frame;
}

export function eventRoutes({ activity }: Pick<Pipeline, "activity">): Route[] {
  return [
    route("GET /api/v1/events", {
      summary: "All activity that the caller may see. Resume with Last-Event-ID",
      access: "user",
      query: z.object({ chunks: z.stringbool().default(false).describe("Include the pieces of answers.") }),
      reply: "text/event-stream",
      handle({ principal, query, context }) {
        const stream = new EventStream(context);
        const send = (entry: ActivityEntry) => {
          if (maySee(principal, entry.scope)) stream.sendSoon(frameFor(entry));
        };
        const lastId = Number.parseInt(context.req.header("last-event-id") ?? "", 10);
        const missed = Number.isSafeInteger(lastId) ? activity.after(lastId, MAX_REPLAYED + 1) : [];
        if (missed.length > MAX_REPLAYED) stream.send({ type: "gap" });
        else for (const entry of missed) send(entry);
        stream.onClose(activity.watchAll(send, query));
        return stream.response;
      },
    }),
  ];
}
