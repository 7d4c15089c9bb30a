// An ACP agent's saved sessions. It has no `fork`: an adopted one starts afresh, briefed from the transcript.
import { type ListSessionsResponse, PROTOCOL_VERSION, type SessionNotification } from "@agentclientprotocol/sdk";
import type { HistoryEntry, Launch, Terminal } from "../../core/runtime.ts";
import { askOnce } from "../process/ask-once.ts";
import type { Supervisor } from "../process/supervisor.ts";
import type { Profile, Start, TerminalProfile } from "./profile.ts";

function addChunk(entries: HistoryEntry[], { update }: SessionNotification): void {
  const kind = update?.sessionUpdate;
  if ((kind !== "user_message_chunk" && kind !== "agent_message_chunk") || update.content.type !== "text") return;
  const role = kind === "user_message_chunk" ? "user" : "assistant";
  const last = entries.at(-1);
  if (last?.role === role) last.text += `\n\n${update.content.text}`;
  else entries.push({ role, text: update.content.text });
}

export function createTerminal(profile: Profile, own: TerminalProfile, supervisor: Supervisor): Terminal {
  function programFor(launch: Launch, { args, env }: Start) {
    const variables = Object.entries({ ...launch.env, ...env }).filter(([, value]) => value !== undefined);
    return {
      command: launch.command ?? profile.command ?? profile.title,
      args: [...launch.args, ...args],
      env: Object.fromEntries(variables) as Record<string, string>,
    };
  }

  async function ask<Result>(launch: Launch, method: string, params: object, listener?: (params: unknown) => void) {
    const child = await supervisor.spawn({ ...programFor(launch, own.serve(launch)), cwd: launch.workspace });
    return askOnce(
      child,
      async (call) => {
        await call("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
        return call<Result>(method, { ...params, cwd: launch.workspace });
      },
      listener,
    );
  }

  async function replay(launch: Launch, sessionId: string): Promise<HistoryEntry[]> {
    const entries: HistoryEntry[] = [];
    const listener = (params: unknown) => addChunk(entries, params as SessionNotification);
    await ask(launch, "session/load", { sessionId, mcpServers: [] }, listener);
    return entries;
  }

  return {
    command: (launch, token) => programFor(launch, own.open(launch, token)),
    read: own.read ?? replay,

    async list(launch, limit) {
      const { sessions } = await ask<ListSessionsResponse>(launch, "session/list", {});
      const theirs = sessions.filter(({ title }) => !own.ownTitle?.test(title ?? ""));
      return theirs.slice(0, limit).map(({ sessionId, title, updatedAt }) => ({
        token: sessionId,
        title: title ?? "",
        updatedAtMs: Date.parse(updatedAt ?? "") || Date.now(),
      }));
    },
  };
}
