import type { ToolAction } from "./tool-call.ts";
import type { TurnState } from "./turn.ts";

/** What can be seen of a turn from outside. The HTTP streams send these as they are. */
export type TurnEvent =
  | { type: "queued"; text: string; source: string; user: string; agent: string }
  | { type: "started"; agent: string; runtime: string }
  /** The only kind that is not stored. */
  | { type: "chunk"; text: string }
  /** The attempt failed and another begins: forget the chunks so far. */
  | { type: "reset"; reason: string }
  | { type: "tool"; call: string; tool: string; kind: ToolAction["kind"]; summary: string }
  | { type: "tool_result"; call: string; failed: boolean; output: string }
  | { type: "approval"; id: string; tool: string; summary: string; reason: string; rules: string[] }
  | { type: "question"; id: string; text: string; options: string[] }
  | { type: "answered"; id: string; answer: string }
  | { type: "file"; id: string; name: string; caption?: string }
  | { type: "finished"; state: TurnState; error?: string }
  | { type: "delivered"; address: string }
  | { type: "undelivered"; address: string; reason: string };
