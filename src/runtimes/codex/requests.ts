import type { Turn } from "../driver/turn.ts";
import type { AskedQuestion, ServerRequest } from "./protocol.ts";

async function answersTo(questions: AskedQuestion[], turn: Turn | undefined): Promise<object> {
  const answers = new Map<string, { answers: string[] }>();
  for (const { id, question, options } of questions) {
    if (!turn?.working) break;
    const answer = await turn.request.ask({ text: question, options: (options ?? []).map(({ label }) => label) });
    if (answer === undefined) break;
    answers.set(id, { answers: [answer] });
  }
  return Object.fromEntries(answers);
}

/** Every request gets a reply, or the turn would hang. Only what the hook has let through is approved. */
export async function replyTo(request: ServerRequest, turn: Turn | undefined): Promise<object> {
  const allowed = turn?.working ? [...turn.runningCalls.values()] : [];
  switch (request.method) {
    case "item/commandExecution/requestApproval":
    case "item/fileChange/requestApproval": {
      const isAllowed = allowed.some((call) => call.id === request.params.itemId);
      return { result: { decision: isAllowed ? "accept" : "decline" } };
    }
    case "mcpServer/elicitation/request": {
      const isApproval = request.params._meta?.codex_approval_kind === "mcp_tool_call";
      const isAllowed = isApproval && allowed.some((call) => call.name.startsWith("mcp__"));
      return { result: isAllowed ? { action: "accept", content: {} } : { action: "decline" } };
    }
    case "item/tool/requestUserInput":
      return { result: { answers: await answersTo(request.params.questions ?? [], turn) } };
    default:
      return { error: { code: -32601, message: "Trunkline does not support this request." } };
  }
}
