import type { Turn } from "../driver/turn.ts";
import type { ServerRequest } from "./protocol.ts";

const UNSUPPORTED = { error: { code: -32601, message: "Trunkline does not support this request." } };

/** Every request gets a reply, or the turn would hang. Only what the hook has let through is approved. */
export function replyTo(request: ServerRequest, turn: Turn | undefined): Promise<object> {
  return answer(request, turn).catch(() => UNSUPPORTED);
}

async function answer(request: ServerRequest, turn: Turn | undefined): Promise<object> {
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
    case "item/tool/requestUserInput": {
      const answers = (await turn?.askAll(request.params.questions)) ?? [];
      return { result: { answers: Object.fromEntries(answers.map(([{ id }, text]) => [id, { answers: [text] }])) } };
    }
    default:
      return UNSUPPORTED;
  }
}
