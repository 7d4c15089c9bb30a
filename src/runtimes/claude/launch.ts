import { GATEWAY_SERVER_NAME, type GatewayTools, type Launch } from "../../core/runtime.ts";
import { CLAUDE } from "../clis.ts";
import { clientUrlOf, mapValues, mcpServersOf, PATIENCE_SECONDS, requireApi, type Start } from "../driver/launch.ts";

const PROTOCOL_ARGS = [
  "--print",
  "--input-format=stream-json",
  "--output-format=stream-json",
  "--verbose",
  "--include-partial-messages",
  "--replay-user-messages",
  "--permission-prompt-tool=stdio",
  // Offered only when named. Unlike the shell's grep it can skip secrets, so it works wherever the workspace has some.
  "--allowedTools=Grep",
  // These would add 5 kB to every request. The gateway's ask_user and the shell's find do the same.
  "--disallowedTools=AskUserQuestion,Glob",
];

const DEFAULTS = {
  // About four seconds. Its own ten retries take three minutes.
  CLAUDE_CODE_MAX_RETRIES: "3",
  // A silent MCP server would otherwise hold up the first turn for half a minute.
  CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "5000",
};

/** Each of these would send requests somewhere other than the agent's provider, or with other credentials. */
const NO_OTHER_ACCOUNT = {
  ANTHROPIC_AUTH_TOKEN: undefined,
  CLAUDE_CODE_OAUTH_TOKEN: undefined,
  CLAUDE_CODE_USE_BEDROCK: undefined,
  CLAUDE_CODE_USE_VERTEX: undefined,
  CLAUDE_CODE_USE_FOUNDRY: undefined,
};

function providerEnvironment({ provider }: Launch): Start["env"] {
  if (!provider) return {};
  requireApi(CLAUDE, provider, "anthropic");
  return {
    ...NO_OTHER_ACCOUNT,
    // With no key at all, the CLI would send the owner's own login to the provider's address.
    ANTHROPIC_API_KEY: provider.apiKey || "none",
    ANTHROPIC_BASE_URL: provider.baseUrl && clientUrlOf(provider),
    // Keeps settings files from pointing the key at another address.
    CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1",
  };
}

/** What the gateway's process and a terminal's have in common. */
export function conversationStart(launch: Launch, resumeToken?: string): Start {
  const args = launch.model ? [`--model=${launch.model}`] : [];
  if (resumeToken) args.push(`--resume=${resumeToken}`);
  return { args, env: providerEnvironment(launch) };
}

export function startOf(launch: Launch, mcpConfigPath: string, resumeToken?: string): Start {
  const { args, env } = conversationStart(launch, resumeToken);
  return {
    args: [...PROTOCOL_ARGS, `--mcp-config=${mcpConfigPath}`, `--max-turns=${launch.maxSteps}`, ...args],
    env: { ...DEFAULTS, ...launch.env, ...env },
  };
}

export function mcpConfig(launch: Launch, tools: GatewayTools): object {
  const mcpServers = mapValues(mcpServersOf(launch, tools), (server, name) => ({
    type: "url" in server ? "http" : "stdio",
    ...server,
    // Its tools would otherwise hide behind a search.
    ...(name === GATEWAY_SERVER_NAME && { alwaysLoad: true, timeout: PATIENCE_SECONDS * 1000 }),
  }));
  return { mcpServers };
}
