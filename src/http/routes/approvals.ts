import { z } from "zod";
import { DECISIONS, mayAnswer } from "../../sessions/approvals/records.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { isoTime, type Route, route } from "../route.ts";

const common = {
  id: z.string(),
  session_id: z.string(),
  turn_id: z.string(),
  agent: z.string(),
  user: z.string(),
  may_answer: z.boolean(),
  expires_at: z.string(),
};
export const openRequests = z.object({
  approvals: z.array(
    z.object({
      ...common,
      tool: z.string(),
      summary: z.string(),
      preview: z.string().optional(),
      reason: z.string(),
      rules: z.array(z.string()).describe("What `always` saves."),
    }),
  ),
  questions: z.array(z.object({ ...common, text: z.string(), options: z.array(z.string()) })),
});

export function approvalRoutes({ approvals }: Pick<Pipeline, "approvals">): Route[] {
  return [
    route("GET /api/v1/approvals", {
      summary: "The open approvals and questions",
      access: "user",
      reply: openRequests,
      handle({ principal }) {
        const reply: z.input<typeof openRequests> = { approvals: [], questions: [] };
        for (const request of approvals.open.filter(({ scope }) => maySee(principal, scope))) {
          const { id, sessionId: session_id, turnId: turn_id, agent, user } = request;
          const may_answer = mayAnswer(principal, request);
          const view = { id, session_id, turn_id, agent, user, may_answer, expires_at: isoTime(request.expiresAtMs) };
          if (request.kind === "question") {
            reply.questions.push({ ...view, text: request.text, options: request.options });
          } else {
            const { tool, summary, preview, reason, rules } = request;
            reply.approvals.push({ ...view, tool, summary, preview, reason, rules });
          }
        }
        return reply;
      },
    }),
    route("POST /api/v1/approvals/:id", {
      summary: "Decide an approval. 409 once it is answered or expired",
      access: "user",
      body: z.object({ decision: z.enum(DECISIONS) }),
      reply: z.object({ id: z.string(), decision: z.enum(DECISIONS) }),
      handle({ principal, param, body: { decision } }) {
        approvals.decide(param("id"), principal, decision);
        return { id: param("id"), decision };
      },
    }),
    route("POST /api/v1/questions/:id", {
      summary: "Answer an agent's question. 409 once it is answered or expired",
      access: "user",
      body: z.object({ answer: z.string().min(1).max(100_000) }),
      reply: z.object({ id: z.string(), answer: z.string() }),
      handle: ({ principal, param, body }) => ({
        id: param("id"),
        answer: approvals.answer(param("id"), principal, body.answer),
      }),
    }),
  ];
}
