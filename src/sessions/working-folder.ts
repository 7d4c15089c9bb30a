import { type Agent, type ConfigSource, requireAgent } from "../config/config.ts";
import type { Turn } from "../core/turn.ts";
import type { SessionRecords } from "./session-records.ts";

/** The agent as one turn or session has it: its `workspace` is the session's worktree, if it is in one. */
export function workingAgent(
  { config, sessions }: { config: ConfigSource; sessions: SessionRecords },
  { agent: agentId, sessionId }: Pick<Turn, "agent"> & Partial<Pick<Turn, "sessionId">>,
): Agent {
  const agent = requireAgent(config.current, agentId);
  const folder = sessionId && sessions.folderOf(sessionId, agent.workspace);
  return folder ? { ...agent, workspace: folder } : agent;
}
