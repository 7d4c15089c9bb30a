// The handshake: from a process that has just started to a session that can take a prompt.
import {
  type AgentCapabilities,
  type ClientContext,
  type InitializeRequest,
  type McpServer,
  PROTOCOL_VERSION,
  RequestError,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk";
import { GATEWAY_SERVER_NAME, type ModelInfo, RuntimeFailure } from "../../core/runtime.ts";
import { lostSession, modelFailure, notReady, type Trouble } from "../driver/failures.ts";
import { mcpServersOf } from "../driver/launch.ts";
import { TOOL_WAIT_HEADER } from "../long-calls.ts";
import type { AcpStart, Profile, Setting } from "./profile.ts";

const AUTH_REQUIRED = -32000;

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

export function troubleIn(error: unknown): Trouble {
  if (!(error instanceof RequestError)) return { text: String(error) };
  const text = `${error.message} ${JSON.stringify(error.data) ?? ""}`;
  if (error.code === AUTH_REQUIRED) return { text, status: 401 };
  // Gemini puts the HTTP status where the JSON-RPC code belongs.
  return { text, status: error.code >= 400 ? error.code : undefined };
}

function offeredServers(
  { launch, tools }: Setting,
  can: AgentCapabilities,
  { cli, toolWaitSeconds }: Profile,
): McpServer[] {
  const pairs = (values: Record<string, string>) => Object.entries(values).map(([name, value]) => ({ name, value }));
  const patience = toolWaitSeconds ? { [TOOL_WAIT_HEADER]: String(toolWaitSeconds) } : {};
  return Object.entries(mcpServersOf(launch, tools, patience)).flatMap(([name, server]): McpServer[] => {
    if (!("url" in server)) return [{ name, command: server.command, args: server.args, env: pairs(server.env) }];
    if (can.mcpCapabilities?.http) return [{ type: "http", name, url: server.url, headers: pairs(server.headers) }];
    if (name === GATEWAY_SERVER_NAME) return [];
    throw new RuntimeFailure("rejected", `${cli.title} takes no MCP server over HTTP: give "${name}" a "command".`);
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
  profile: Profile,
  setting: Setting,
  start: AcpStart,
  resumeToken?: string,
): Promise<Session> {
  const { launch } = setting;
  /** Whatever the step, a sign-out is the likelier cause and has its own remedy. */
  const failAs = (otherwise: typeof notReady) => (cause: unknown) => {
    const failure = modelFailure(profile.cli, launch, troubleIn(cause));
    throw failure.kind === "auth" ? failure : otherwise(profile.cli, cause);
  };

  // No `authenticate`: on some agents it opens a browser, and a stored login needs none.
  const hello: InitializeRequest = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} };
  const can = (await agent.request("initialize", hello).catch(failAs(notReady))).agentCapabilities ?? {};
  const place = { cwd: launch.workspace, mcpServers: start.hasMcpServers ? [] : offeredServers(setting, can, profile) };
  const reopen = can.sessionCapabilities?.resume ? "session/resume" : "session/load";
  const opened = resumeToken
    ? await agent.request<Opened | null>(reopen, { ...place, sessionId: resumeToken }).catch(failAs(lostSession))
    : await agent.request<Opened>("session/new", place).catch(failAs(notReady));

  const sessionId = resumeToken ?? String(opened?.sessionId);
  const { list, current, configId } = modelsIn(opened ?? {});
  const model = start.fixedModel ?? launch.model ?? current;
  // A loaded session may come back with the model that it had before.
  const differs = model !== current && (!start.fixedModel || list.some(({ id }) => id === model));
  if (model && differs) {
    const chosen = configId
      ? agent.request("session/set_config_option", { sessionId, configId, value: model })
      : agent.request("session/set_model", { sessionId, modelId: model });
    await chosen.catch(failAs((cli, cause) => modelFailure(cli, launch, { status: 404, text: String(cause) })));
  }
  const models = list.length === 0 && model ? [{ id: model }] : list;
  return { id: sessionId, models, model, takesImages: can.promptCapabilities?.image === true };
}
