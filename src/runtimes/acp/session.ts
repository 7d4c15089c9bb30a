// The handshake: from a process that has just started to a session that can take a prompt.
import {
  type AgentCapabilities,
  type ClientContext,
  type InitializeRequest,
  type McpServer,
  PROTOCOL_VERSION,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk";
import { GATEWAY_SERVER_NAME, type Launch, type ModelInfo, RuntimeFailure } from "../../core/runtime.ts";
import { modelFailure, troubleIn } from "./failures.ts";
import type { Profile, Setting, Start } from "./profile.ts";

export interface Session {
  id: string;
  models: ModelInfo[];
  model?: string;
  takesImages: boolean;
}

interface Opened {
  sessionId?: string;
  configOptions?: SessionConfigOption[] | null;
  /** An older draft of the protocol, which Gemini and Copilot speak. */
  models?: { availableModels: { modelId: string; name?: string }[]; currentModelId?: string };
}

export function mcpServersOf({ launch, tools }: Setting): Launch["mcpServers"] {
  // Agents join a server's name to its tools' names, so a longer one could pass for the gateway too.
  const clash = Object.keys(launch.mcpServers).find((name) => name.startsWith(GATEWAY_SERVER_NAME));
  if (clash) {
    const message = `The MCP server name "${clash}" is too like the gateway's own: rename it in the agent's "mcpServers".`;
    throw new RuntimeFailure("rejected", message);
  }
  const gateway = { url: tools.url, headers: { Authorization: `Bearer ${tools.token}` } };
  return { ...launch.mcpServers, [GATEWAY_SERVER_NAME]: gateway };
}

function offeredServers(setting: Setting, can: AgentCapabilities, { title }: Profile): McpServer[] {
  const pairs = (values: Record<string, string>) => Object.entries(values).map(([name, value]) => ({ name, value }));
  return Object.entries(mcpServersOf(setting)).flatMap(([name, server]): McpServer[] => {
    if (!("url" in server)) return [{ name, command: server.command, args: server.args, env: pairs(server.env) }];
    if (can.mcpCapabilities?.http) return [{ type: "http", name, url: server.url, headers: pairs(server.headers) }];
    if (name === GATEWAY_SERVER_NAME) return [];
    throw new RuntimeFailure("rejected", `${title} takes no MCP server over HTTP: give "${name}" a "command".`);
  });
}

function modelsIn({ configOptions, models }: Opened): { list: ModelInfo[]; current?: string; configId?: string } {
  const option = configOptions?.find(({ category, id }) => category === "model" || id === "model");
  if (option?.type !== "select") {
    const list = (models?.availableModels ?? []).map(({ modelId, name }) => ({ id: modelId, name }));
    return { list, current: models?.currentModelId };
  }
  const choices = option.options.flatMap((choice) => ("options" in choice ? choice.options : [choice]));
  const list = choices.map(({ value, name }) => ({ id: value, name }));
  return { list, current: option.currentValue, configId: option.id };
}

export async function openSession(
  agent: ClientContext,
  { profile, setting, start }: { profile: Profile; setting: Setting; start: Start },
  resumeToken?: string,
): Promise<Session> {
  const { launch } = setting;
  /** Whatever the step, a sign-out is the likelier cause and has its own remedy. */
  const failAs = (kind: "crash" | "lost-session" | "rejected", problem: string) => (cause: unknown) => {
    const failure = modelFailure(troubleIn(cause), profile, launch);
    throw failure.kind === "auth" ? failure : new RuntimeFailure(kind, `${profile.title} ${problem}`, { cause });
  };
  const notReady = failAs("crash", "did not get ready: run it in the workspace to see what stops it.");
  const lost = failAs("lost-session", "no longer has this conversation: send the message again to carry on.");

  // No `authenticate`: on some agents it opens a browser, and a stored login needs none.
  const hello: InitializeRequest = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} };
  const can = (await agent.request("initialize", hello).catch(notReady)).agentCapabilities ?? {};
  const place = { cwd: launch.workspace, mcpServers: start.hasMcpServers ? [] : offeredServers(setting, can, profile) };
  const reopen = can.sessionCapabilities?.resume ? "session/resume" : "session/load";
  const opened = resumeToken
    ? await agent.request<Opened | null>(reopen, { ...place, sessionId: resumeToken }).catch(lost)
    : await agent.request<Opened>("session/new", place).catch(notReady);

  const sessionId = resumeToken ?? String(opened?.sessionId);
  const { list, current, configId } = modelsIn(opened ?? {});
  const model = start.fixedModel ?? launch.model ?? current;
  // A loaded session may come back with the model that it had before.
  const differs = model !== current && (!start.fixedModel || list.some(({ id }) => id === model));
  if (model && differs) {
    const chosen = configId
      ? agent.request("session/set_config_option", { sessionId, configId, value: model })
      : agent.request("session/set_model", { sessionId, modelId: model });
    await chosen.catch(failAs("rejected", "cannot use this model: pick another with /model."));
  }
  const models = list.length === 0 && model ? [{ id: model }] : list;
  return { id: sessionId, models, model, takesImages: can.promptCapabilities?.image === true };
}
