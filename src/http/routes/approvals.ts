import { z } from "zod";
import { DECISIONS, mayAnswer } from "../../sessions/approvals/records.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { presenter } from "../present.ts";
import { type Route, route } from "../route.ts";

const common = {
  id: z.string(),
  session_id: z.string(),
  turn_id: z.string(),
  agent: z.string(),
  user: z.string(),
  may_answer: z.boolean(),
  expires_at: z.string(),
};
const approval = z.object({
  ...common,
  tool: z.string(),
  summary: z.string(),
  preview: z.string().optional(),
  reason: z.string(),
  rules: z.array(z.string()).describe("What `always` saves."),
});
const question = z.object({ ...common, text: z.string(), options: z.array(z.string()) });
export const openRequests = z.object({ approvals: z.array(approval), questions: z.array(question) });

export function approvalRoutes({ approvals }: Pick<Pipeline, "approvals">): Route[] {
  return [
    route("GET /api/v1/approvals", {
      summary: "The open approvals and questions",
      access: "user",
      reply: openRequests,
      handle({ principal }) {
        const open = approvals.open
          .filter(({ scope }) => maySee(principal, scope))
          .map((request) => ({ ...request, mayAnswer: mayAnswer(principal, request) }));
        return {
          approvals: open.filter((request) => request.kind === "tool").map(presenter(approval)),
          questions: open.filter((request) => request.kind === "question").map(presenter(question)),
        };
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
