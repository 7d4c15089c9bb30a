// The parts of Claude Code's stream-json output that the adapter reads.

import type { Content } from "../driver/saved.ts";
import type { ToolInput } from "../driver/tool-calls.ts";

export interface ToolUse {
  tool_name: string;
  tool_input: ToolInput;
  tool_use_id: string;
  /** Where its shell is now: a `cd` lasts from one command to the next. */
  cwd?: string;
  mcp_server?: { name: string; source: string };
}

export type ControlRequest =
  | { subtype: "hook_callback"; input: ToolUse }
  | ({ subtype: "can_use_tool"; input: ToolInput } & Omit<ToolUse, "tool_input">);

export interface Greeting {
  claude_code_version?: string;
  models?: { value: string; displayName?: string }[];
}

type Block =
  | { type: "text"; text: string }
  | { type: "tool_result"; tool_use_id: string; is_error?: boolean; content?: Content; text?: undefined };

export type StreamEvent =
  | { type: "message_start"; message: { id: string } }
  | { type: "content_block_start" }
  | { type: "content_block_delta"; delta: { type: string; text?: string } };

export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens?: number;
  cacheCreationInputTokens?: number;
  costUSD?: number;
}

export interface Result {
  type: "result";
  /** Says "success" after an API error too: only `is_error` tells. */
  subtype: string;
  is_error: boolean;
  num_turns: number;
  result?: string;
  errors?: string[];
  api_error_status?: number | null;
  /** By model, for the whole session, subagents included. */
  modelUsage?: Record<string, ModelUsage>;
  model_usage_since_last_result?: Record<string, ModelUsage>;
}

interface Envelope {
  session_id?: string;
  uuid?: string;
  /** The messages of ours that this one answers. */
  user_message_uuids?: string[];
  /** Set on what a subagent says and does. */
  parent_tool_use_id?: string | null;
}

export type Message = Envelope &
  (
    | { type: "control_request"; request_id: string; request: ControlRequest }
    | {
        type: "control_response";
        response: { subtype: string; request_id: string; response?: unknown; error?: string };
      }
    | { type: "command_lifecycle"; command_uuid: string; state: string }
    | { type: "system"; subtype: string; retry_delay_ms?: number; error_status?: number | null }
    | { type: "rate_limit_event"; rate_limit_info: { status: string; resetsAt?: number } }
    | { type: "stream_event"; event: StreamEvent }
    | { type: "assistant"; message: { id: string; model?: string; content: Block[] }; error?: string }
    | { type: "user"; message: { content: string | Block[] } }
    | Result
  );
