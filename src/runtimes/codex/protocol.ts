// The parts of Codex's app-server protocol that we read. `codex app-server generate-ts` writes the whole.
import type { AskedQuestion } from "../driver/turn.ts";

export interface ToolUse {
  tool_use_id: string;
  tool_name: string;
  tool_input: Record<string, unknown> | null;
  /** For a command, the folder that it will run in. */
  cwd: string;
}

export interface TurnError {
  message: string;
  additionalDetails?: string | null;
  codexErrorInfo?: string | Record<string, { httpStatusCode?: number | null }> | null;
}

export interface Item {
  type: string;
  id: string;
  text?: string;
  status?: string;
  aggregatedOutput?: string | null;
  result?: { content: { text?: string }[] } | null;
  error?: { message: string } | null;
}

export interface Hook {
  key: string;
  server?: string;
  source: string;
  currentHash: string;
}

interface Tokens {
  totalTokens: number;
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}

type LimitWindow = { usedPercent: number; resetsAt: number | null } | null;
type Sent<Method, Params> = { method: Method; params: Params & { threadId?: string; turnId?: string } };

export type Notification =
  | Sent<"turn/started" | "turn/completed", { turn: { id: string; status: string; error?: TurnError | null } }>
  | Sent<"item/started" | "item/completed", { item: Item }>
  | Sent<"item/agentMessage/delta", { itemId: string; delta: string }>
  | Sent<"thread/tokenUsage/updated", { tokenUsage: { last: Tokens; total: Tokens } }>
  | Sent<"account/rateLimits/updated", { rateLimits: { primary: LimitWindow; secondary: LimitWindow } }>
  | Sent<"error", { error: TurnError; willRetry: boolean }>;

export type ServerRequest = { id: number | string } & (
  | Sent<"item/commandExecution/requestApproval" | "item/fileChange/requestApproval", { itemId: string }>
  | Sent<"mcpServer/elicitation/request", { _meta?: { codex_approval_kind?: string } | null }>
  | Sent<"item/tool/requestUserInput", { questions: (AskedQuestion & { id: string })[] }>
);

export type Message = Notification | ServerRequest | { id: string; result?: unknown; error?: { message: string } };
