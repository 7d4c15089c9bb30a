// The parts of Pi's RPC protocol that we read. Its package has the whole, in docs/rpc.md.

export interface ToolUse {
  toolCallId: string;
  toolName: string;
  input: Record<string, unknown>;
}

export interface ChatMessage {
  role: string;
  model?: string;
  stopReason?: string;
  errorMessage?: string;
  usage?: { input: number; output: number; cacheRead: number; cacheWrite: number; cost: { total: number } };
}

export interface Dialog {
  type: "extension_ui_request";
  id: string;
  method: string;
  title?: string;
  placeholder?: string;
}

export type Event =
  | { type: "message_update"; assistantMessageEvent: { type: string; delta?: string } }
  | { type: "message_end"; message: ChatMessage }
  | { type: "tool_execution_end"; toolCallId: string; isError: boolean; result?: { content?: { text?: string }[] } }
  | { type: "turn_end"; message: ChatMessage; toolResults: unknown[] }
  | { type: "auto_retry_start"; delayMs: number; errorMessage: string }
  | { type: "agent_settled" };

export type Message = Event | Dialog | { type: "response"; id: string; data?: unknown; error?: string };
