import { z } from "zod";
import type { Board, Boards, Card } from "../../boards/board.ts";
import { readingFields, taskFields } from "../../boards/cards.ts";
import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import { asData } from "../../core/text.ts";
import { TURN_STATES } from "../../core/turn.ts";
import { handOver } from "../../sessions/card-work.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { privateScope } from "../../sessions/scope.ts";
import { restoreSecrets } from "../restore-secrets.ts";
import { isoTime, type Route, route, scopesOf } from "../route.ts";

const cardShape = {
  id: z.string(),
  scope: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
  work: z
    .object({
      turn_id: z.string(),
      session_id: z.string(),
      agent: z.string(),
      state: z.enum(TURN_STATES),
      error: z.string().optional(),
    })
    .optional()
    .describe("The turn that it was last handed to. Its session holds the result."),
};

interface BoardSpec<Fields extends { title: string; status: string }> {
  board: Board<Fields>;
  path: string;
  listKey: string;
  noun: string;
  fields: z.ZodObject;
  handing: { verb: string; summary: string; prompt(fields: Fields): string };
}

function routesOf<Fields extends { title: string; status: string }>(parts: Pipeline, spec: BoardSpec<Fields>): Route[] {
  const { board, path, listKey, noun, fields, handing } = spec;
  const reply = fields.extend(cardShape);
  const find = (principal: Principal, id: string) => board.require(id, scopesOf(principal));

  function view({ id, scope, fields, turnId, createdAtMs, updatedAtMs }: Card<Fields>) {
    const turn = turnId ? parts.turnRecords.get(turnId) : undefined;
    const work = turn && {
      turn_id: turn.id,
      session_id: turn.sessionId,
      agent: turn.agent,
      state: turn.state,
      error: turn.error ?? undefined,
    };
    return { id, ...fields, scope, created_at: isoTime(createdAtMs), updated_at: isoTime(updatedAtMs), work };
  }

  return [
    route(`GET ${path}`, {
      summary: `Every ${noun}, newest first`,
      access: "user",
      query: z.object({ status: fields.shape.status.optional() }),
      reply: z.object({ [listKey]: z.array(reply) }),
      handle({ principal, query: { status } }) {
        const cards = board.list(scopesOf(principal)).filter((card) => !status || card.fields.status === status);
        return { [listKey]: cards.map(view) };
      },
    }),
    route(`POST ${path}`, {
      summary: `Add a ${noun}`,
      access: "user",
      body: fields.partial().extend({ title: fields.shape.title }),
      reply,
      status: 201,
      handle: ({ principal, body }) => view(board.add(privateScope(principal.id), body as Partial<Fields>)),
    }),
    route(`GET ${path}/:id`, {
      summary: `One ${noun}`,
      access: "user",
      reply,
      handle: ({ principal, param }) => view(find(principal, param("id"))),
    }),
    route(`PATCH ${path}/:id`, {
      summary: `Change a ${noun}`,
      access: "user",
      body: fields.partial(),
      reply,
      handle({ principal, param, body }) {
        const card = find(principal, param("id"));
        const changes = Object.entries(body).map(([key, edited]) => {
          const stored = String(card.fields[key as keyof Fields]);
          return [key, typeof edited === "string" ? restoreSecrets(parts.redactor, edited, stored) : edited];
        });
        return view(board.update(card, Object.fromEntries(changes)));
      },
    }),
    route(`DELETE ${path}/:id`, {
      summary: `Delete a ${noun}`,
      access: "user",
      reply: z.object({ deleted: z.boolean() }),
      handle({ principal, param }) {
        board.remove(find(principal, param("id")));
        return { deleted: true };
      },
    }),
    route(`POST ${path}/:id/${handing.verb}`, {
      summary: handing.summary,
      access: "user",
      body: z.object({ agent: z.string().optional() }),
      reply,
      status: 202,
      handle({ principal, param, body: { agent } }) {
        const card = find(principal, param("id"));
        // The turn has the caller's rights and memory, so its words and its result must be the caller's too.
        if (card.scope !== privateScope(principal.id)) {
          throw new UserError("forbidden", "Only the person whose card it is can hand it to an agent.");
        }
        return view(handOver(parts, { board, card }, { sender: principal, agent, text: handing.prompt(card.fields) }));
      },
    }),
  ];
}

export function boardRoutes(parts: Pipeline, { tasks, reading }: Boards): Route[] {
  return [
    ...routesOf(parts, {
      board: tasks,
      path: "/api/v1/tasks",
      listKey: "tasks",
      noun: "task",
      fields: taskFields,
      handing: {
        verb: "assign",
        summary: "Hand a task to an agent. The card moves as it works",
        prompt: ({ title, description }) => `${title}\n\n${description}`.trim(),
      },
    }),
    ...routesOf(parts, {
      board: reading,
      path: "/api/v1/content",
      listKey: "items",
      noun: "reading item",
      fields: readingFields,
      handing: {
        verb: "summarise",
        summary: "Have an agent write a reading item's summary",
        prompt: ({ title, url }) =>
          `Read this, and answer with only a short summary of it.\n${asData("reading list", `${title}\n${url}`)}`,
      },
    }),
  ];
}
