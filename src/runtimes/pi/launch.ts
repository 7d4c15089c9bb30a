import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GatewayTools, type Launch, type McpServer, RuntimeFailure } from "../../core/runtime.ts";
import { mcpServersOf, PATIENCE_SECONDS } from "../driver/launch.ts";
import { extensionSource } from "./extension.ts";

export const PROVIDER_NAME = "trunkline";

const PROTOCOL_ARGS = [
  ["--mode", "rpc"],
  // A workspace's own extensions would run unasked, and could change a call after the gate has seen it.
  ["--no-approve"],
  // Offered only when named. Without them every search is a shell command, which `restricted` refuses.
  ["--tools", "+grep,+find,+ls"],
].flat();

const APIS = {
  anthropic: { api: "anthropic-messages", baseUrl: "https://api.anthropic.com" },
  openai: { api: "openai-completions", baseUrl: "https://api.openai.com/v1" },
};

/** Pi would expand `$NAME`, and would run a value that starts with `!` as a command. */
const literal = (value: string) => value.replace(/\$|^!/g, (sign) => `$${sign}`);

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}

function serverConfig(server: McpServer): object {
  const values =
    "url" in server ? { headers: mapValues(server.headers, literal) } : { env: mapValues(server.env, literal) };
  return { ...server, ...values, exposure: "direct", timeout: PATIENCE_SECONDS };
}

function providersOf({ provider, model }: Launch): object {
  if (!provider) return {};
  if (!model) throw new RuntimeFailure("rejected", 'Pi needs a model with a provider: set the agent\'s "model".');
  // Anthropic's client adds the version by itself.
  const given = provider.api === "anthropic" ? provider.baseUrl?.replace(/(\/v1)?\/*$/, "") : provider.baseUrl;
  const { api, baseUrl } = APIS[provider.api];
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
  return { [PROVIDER_NAME]: { api, baseUrl: given ?? baseUrl, apiKey, models: [facts] } };
}

/** Writes what Pi must be handed into a private folder, since anyone can read arguments, and gives the arguments. */
export function prepareLaunch(folder: string, launch: Launch, tools: GatewayTools, resumeToken?: string): string[] {
  function put(name: string, text: string): string {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  }
  const settings = { servers: mapValues(mcpServersOf(launch, tools), serverConfig), providers: providersOf(launch) };
  const extension = put("gate.mjs", extensionSource(put("settings.json", JSON.stringify(settings))));
  const args = [...PROTOCOL_ARGS, "--extension", extension];
  args.push("--append-system-prompt", put("prompt.md", launch.systemPrompt));
  if (launch.model) args.push("--model", launch.provider ? `${PROVIDER_NAME}/${launch.model}` : launch.model);
  if (resumeToken) args.push("--session-id", resumeToken);
  return args;
}
