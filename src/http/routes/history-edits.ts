import { z } from "zod";
import { oneLine } from "../../core/text.ts";
import { visibleSession } from "../../sessions/direct.ts";
import { eraseSession } from "../../sessions/erase.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { type Route, route } from "../route.ts";

const MAX_TITLE_CHARS = 200;

export function historyEditRoutes(parts: Pipeline): Route[] {
  return [
    route("PATCH /api/v1/history/sessions/:id", {
      summary: "Rename a conversation",
      access: "user",
      body: z.strictObject({ title: z.string().trim().min(1).max(MAX_TITLE_CHARS) }),
      reply: z.object({ session_id: z.string(), title: z.string() }),
      handle({ principal, param, body }) {
        const { id } = visibleSession(parts, principal, param("id"));
        return { session_id: id, title: parts.sessions.update(id, { title: oneLine(body.title) }).title };
      },
    }),
    route("DELETE /api/v1/history/sessions/:id", {
      summary: "Delete a conversation's messages, files and archive. 409 while a turn or a terminal uses it",
      access: "user",
      async handle({ principal, param }) {
        const session = visibleSession(parts, principal, param("id"));
        await eraseSession(parts, session);
        parts.log.info({ session: session.id, user: principal.id }, "Deleted a conversation");
      },
    }),
  ];
}
