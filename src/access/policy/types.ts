import type { Mode } from "../../core/principal.ts";

/** The facts about a turn that decide its tool calls. */
export interface PolicyContext {
  mode: Mode;
  /** Absolute. */
  workspace: string;
  /** The gateway's home. A workspace may lie inside it or contain it; the rest of it is never part of a workspace. */
  home: string;
  /** Whether the sender may edit without an owner's approval. */
  trusted: boolean;
  /** In a sandbox anyone may. */
  sandboxed?: boolean;
  /** The agent's `allow` list and the sender's saved rules. */
  rules: string[];
  /** The only tools that the agent may use, in any mode. Absent for all. */
  allowedTools?: string[];
  /** Files and folders outside the workspace that this turn may read, such as its own attachments. */
  readable: string[];
}

export type Decision =
  | { outcome: "allow" }
  | { outcome: "deny"; reason: string }
  /** `rules` is what "Always allow" would save; it is empty when no rule could safely cover the call. */
  | { outcome: "ask"; reason: string; rules: string[] };
