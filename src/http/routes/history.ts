import { z } from "zod";
import type { Session } from "../../core/turn.ts";
import { visibleSession } from "../../sessions/direct.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { attachmentsOf, type Message } from "../../sessions/transcript.ts";
import { isoTime, pageOffset, pageSize, type Route, route, scopesOf } from "../route.ts";
import { fileSchema, viewFile } from "./files.ts";

/** A search looks at this many of the newest matching messages. */
const SEARCH_DEPTH = 1000;

/** A page of messages ends early once it holds this much text. */
const MAX_PAGE_CHARS = 4_000_000;
const MESSAGES_PER_READ = 20;

type Match = { snippet: string; message_id: number };

export const sessionList = z.object({
  sessions: z.array(
    z.object({
      session_id: z.string(),
      title: z.string(),
      agent: z.string(),
      scope: z.string(),
      source: z.string().optional().describe("Where it began: a channel's name, or `http`."),
      updated_at: z.string(),
      snippet: z.string().optional(),
      message_id: z.number().optional().describe("The newest message that matches `q`."),
    }),
  ),
  next_offset: z.number().optional(),
});

export const messageList = z.object({
  messages: z.array(
    z.object({
      id: z.number(),
      role: z.enum(["user", "assistant", "notice"]),
      content: z.string(),
      author: z.string(),
      tools: z.array(z.string()),
      attachments: z.array(fileSchema),
      turn_id: z.string().optional(),
      notes: z.array(z.string()).optional().describe("Its turn's, on the message that ends the turn."),
      created_at: z.string(),
    }),
  ),
  next_before: z.number().optional().describe("Pass it as `before` for the page before this one."),
});

export function historyRoutes(
  parts: Pick<Pipeline, "sessions" | "transcript" | "attachments" | "turnRecords">,
): Route[] {
  const { sessions, transcript } = parts;

  function search(words: string, scopes: string[] | undefined, page: { limit: number; offset: number }) {
    const matches = new Map<string, Match>();
    for (const { sessionId, snippet, id } of transcript.search(words, scopes, SEARCH_DEPTH)) {
      if (!matches.has(sessionId)) matches.set(sessionId, { snippet, message_id: id });
    }
    return [...matches]
      .slice(page.offset, page.offset + page.limit)
      .map(([id, match]) => ({ ...sessions.require(id), match }));
  }

  /** Read a few at a time, since one message can have a million characters. */
  function newestMessages(sessionId: string, limit: number, before: number | undefined) {
    const found: Message[] = [];
    let chars = 0;
    for (;;) {
      const batch = transcript.page(sessionId, { limit: MESSAGES_PER_READ, before: found[0]?.id ?? before });
      if (batch.length === 0) return { found, hasMore: false };
      for (const message of batch.reverse()) {
        if (found.length === limit || chars >= MAX_PAGE_CHARS) return { found, hasMore: true };
        found.unshift(message);
        chars += message.text.length;
      }
    }
  }

  return [
    route("GET /api/v1/history/sessions", {
      summary: "Sessions, most recent first. `q` searches their messages",
      access: "user",
      query: z.object({ q: z.string().optional(), limit: pageSize(50), offset: pageOffset }),
      reply: sessionList,
      handle({ principal, query: { q, limit, offset } }) {
        const scopes = scopesOf(principal);
        const page = { limit: limit + 1, offset };
        const found: (Session & { match?: Match })[] = q ? search(q, scopes, page) : sessions.list(scopes, page);
        const shown = found.slice(0, limit).map(({ id, title, agent, scope, updatedAtMs, match }) => {
          const source = parts.turnRecords.firstSource(id);
          return { session_id: id, title, agent, scope, source, updated_at: isoTime(updatedAtMs), ...match };
        });
        return { sessions: shown, next_offset: found.length > limit ? offset + limit : undefined };
      },
    }),
    route("GET /api/v1/history/sessions/:id/messages", {
      summary: "The newest page of a transcript, oldest message first",
      access: "user",
      query: z.object({ limit: pageSize(200), before: z.coerce.number().int().optional() }),
      reply: messageList,
      handle({ principal, param, query: { limit, before } }) {
        const session = visibleSession(parts, principal, param("id"));
        const { found, hasMore } = newestMessages(session.id, limit, before);
        const endings = new Map(found.filter(({ role }) => role !== "user").map(({ turnId, id }) => [turnId, id]));
        const messages = found.map((message) => {
          const { id, role, text, author, tools, turnId, atMs } = message;
          const calls = tools ? tools.split("\n") : [];
          const notes = turnId && endings.get(turnId) === id ? parts.turnRecords.get(turnId)?.notes : undefined;
          return {
            id,
            role,
            content: text,
            author,
            tools: calls,
            attachments: attachmentsOf(message).map((file) => viewFile(parts.attachments.get(file.id) ?? file)),
            turn_id: turnId ?? undefined,
            notes: notes?.length ? notes : undefined,
            created_at: isoTime(atMs),
          };
        });
        return { messages, next_before: hasMore ? messages[0]?.id : undefined };
      },
    }),
  ];
}
