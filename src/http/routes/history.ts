import { z } from "zod";
import { visibleSession } from "../../sessions/direct.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { attachmentsOf, type Message } from "../../sessions/transcript.ts";
import { presenter } from "../present.ts";
import { pageOffset, pageSize, type Route, route, scopesOf } from "../route.ts";
import { fileSchema, viewFile } from "./files.ts";

/** A search looks at this many of the newest matching messages. */
const SEARCH_DEPTH = 1000;

/** A page of messages ends early once it holds this much text. */
const MAX_PAGE_CHARS = 4_000_000;
const MESSAGES_PER_READ = 20;

const listedSession = z.object({
  session_id: z.string(),
  title: z.string(),
  agent: z.string(),
  scope: z.string(),
  source: z.string().optional().describe("Where it began: a channel's name, or `http`."),
  updated_at: z.string(),
  snippet: z.string().optional(),
  message_id: z.number().optional().describe("The newest message that matches `q`."),
});
export const sessionList = z.object({ sessions: z.array(listedSession), next_offset: z.number().optional() });

const listedMessage = z.object({
  id: z.number(),
  role: z.enum(["user", "assistant", "notice"]),
  content: z.string(),
  author: z.string(),
  tools: z.array(z.string()),
  attachments: z.array(fileSchema),
  turn_id: z.string().optional(),
  notes: z.array(z.string()).optional().describe("Its turn's, on the message that ends the turn."),
  created_at: z.string(),
});
export const messageList = z.object({
  messages: z.array(listedMessage),
  next_before: z.number().optional().describe("Pass it as `before` for the page before this one."),
});

const presentSession = presenter(listedSession);
const presentMessage = presenter(listedMessage);

export function historyRoutes(parts: Pipeline): Route[] {
  const { sessions, transcript } = parts;

  function search(words: string, scopes: string[] | undefined, page: { limit: number; offset: number }) {
    const matches = new Map<string, { snippet: string; messageId: number }>();
    for (const { sessionId, snippet, id } of transcript.search(words, scopes, SEARCH_DEPTH)) {
      if (!matches.has(sessionId)) matches.set(sessionId, { snippet, messageId: id });
    }
    return [...matches]
      .slice(page.offset, page.offset + page.limit)
      .map(([id, match]) => ({ ...sessions.require(id), ...match }));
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
        const found = q ? search(q, scopes, page) : sessions.list(scopes, page);
        const shown = found.slice(0, limit).map((session) => {
          return presentSession({
            ...session,
            sessionId: session.id,
            source: parts.turnRecords.firstSource(session.id),
          });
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
          const { id, text, tools, turnId, atMs } = message;
          const notes = turnId && endings.get(turnId) === id ? parts.turnRecords.get(turnId)?.notes : undefined;
          return presentMessage({
            ...message,
            content: text,
            tools: tools ? tools.split("\n") : [],
            attachments: attachmentsOf(message).map((file) => viewFile(parts.attachments.get(file.id) ?? file)),
            notes: notes?.length ? notes : undefined,
            createdAtMs: atMs,
          });
        });
        return { messages, next_before: hasMore ? messages[0]?.id : undefined };
      },
    }),
  ];
}
