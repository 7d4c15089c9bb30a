import { randomUUID } from "node:crypto";
import type { GatewayTools, Launch, McpServer } from "../../core/runtime.ts";
import { PI } from "../clis.ts";
import { clientUrlOf, mapValues, mcpServersOf, PATIENCE_SECONDS, requireModel, type Write } from "../driver/launch.ts";
import { extensionSource } from "./extension.ts";

export const PROVIDER_NAME = "trunkline";
/** Tells the gateway's sessions from those begun in a terminal. */
export const OWN_ID_PREFIX = "trunkline-";

const PROTOCOL_ARGS = [
  ["--mode", "rpc"],
  // A workspace's own extensions would run unasked, and could change a call after the gate has seen it.
  ["--no-approve"],
  // Offered only when named. Without them every search is a shell command, which `restricted` refuses.
  ["--tools", "+grep,+find,+ls"],
].flat();

const APIS = { anthropic: "anthropic-messages", openai: "openai-completions" };

/** Pi would expand `$NAME`, and would run a value that starts with `!` as a command. */
const literal = (value: string) => value.replace(/\$|^!/g, (sign) => `$${sign}`);

function serverConfig(server: McpServer): object {
  const values =
    "url" in server ? { headers: mapValues(server.headers, literal) } : { env: mapValues(server.env, literal) };
  return { ...server, ...values, exposure: "direct", timeout: PATIENCE_SECONDS };
}

export function providersOf(launch: Launch): object {
  const { provider } = launch;
  if (!provider) return {};
  const model = requireModel(PI, launch);
  const facts = {
    id: model,
    name: model,
    reasoning: false,
    input: ["text", "image"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: provider.contextWindow ?? 128_000,
    maxTokens: 8192,
  };
  const apiKey = literal(provider.apiKey || "none");
  return { [PROVIDER_NAME]: { api: APIS[provider.api], baseUrl: clientUrlOf(provider), apiKey, models: [facts] } };
}

export function modelArgs({ model, provider }: Launch): string[] {
  return model ? ["--model", provider ? `${PROVIDER_NAME}/${model}` : model] : [];
}

/** Writes what Pi must be handed, and gives the arguments. */
export function prepareLaunch(write: Write, launch: Launch, tools: GatewayTools, resumeToken?: string): string[] {
  const settings = { servers: mapValues(mcpServersOf(launch, tools), serverConfig), providers: providersOf(launch) };
  return [
    PROTOCOL_ARGS,
    ["--extension", write("gate.mjs", extensionSource(write("settings.json", settings)))],
    ["--append-system-prompt", write("prompt.md", launch.systemPrompt)],
    ["--session-id", resumeToken ?? OWN_ID_PREFIX + randomUUID()],
    modelArgs(launch),
  ].flat();
}
