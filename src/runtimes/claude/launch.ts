import { existsSync, writeFileSync } from "node:fs";
import { systemCode } from "../../core/errors.ts";
import { GATEWAY_SERVER_NAME, type GatewayTools, type Launch, RuntimeFailure } from "../../core/runtime.ts";
import type { Child, Supervisor } from "../process/supervisor.ts";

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

/** A delegate, or the answer to an approval, can take hours. */
const GATEWAY_TOOL_TIMEOUT_MS = 86_400_000;

/** Each of these would send requests somewhere other than the agent's provider, or with other credentials. */
const OTHER_ACCOUNTS = /^(ANTHROPIC_(AUTH_TOKEN|BASE_URL)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)))$/;

export function accountEnvironment({ env, provider }: Launch): Record<string, string> {
  if (!provider) return env;
  if (provider.api !== "anthropic") {
    throw new RuntimeFailure(
      "rejected",
      'Claude Code needs a provider whose "api" is "anthropic": change the provider, or use the "api" runtime.',
    );
  }
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !OTHER_ACCOUNTS.test(name))),
    // With no key at all, the CLI would send the owner's own login to the provider's address.
    ANTHROPIC_API_KEY: provider.apiKey || "none",
    ...(provider.baseUrl && { ANTHROPIC_BASE_URL: provider.baseUrl.replace(/(\/v1)?\/*$/, "") }),
    // Keeps settings files from pointing the key at another address.
    CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1",
  };
}

function environment(launch: Launch): Record<string, string> {
  return {
    // About four seconds. Its own ten retries take three minutes.
    CLAUDE_CODE_MAX_RETRIES: "3",
    // A silent MCP server would otherwise hold up the first turn for half a minute.
    CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "5000",
    ...accountEnvironment(launch),
  };
}

/** A file, since arguments are visible to every user of the machine and this holds tokens. */
export function writeMcpConfig(path: string, launch: Launch, tools: GatewayTools): void {
  if (GATEWAY_SERVER_NAME in launch.mcpServers) {
    throw new RuntimeFailure(
      "rejected",
      `The MCP server name "${GATEWAY_SERVER_NAME}" is the gateway's own: rename it in the agent's "mcpServers".`,
    );
  }
  const own = Object.entries(launch.mcpServers).map(([name, server]) => [
    name,
    { type: "url" in server ? "http" : "stdio", ...server },
  ]);
  const headers = { Authorization: `Bearer ${tools.token}` };
  const gateway = { type: "http", url: tools.url, headers, alwaysLoad: true, timeout: GATEWAY_TOOL_TIMEOUT_MS };
  const mcpServers = { ...Object.fromEntries(own), [GATEWAY_SERVER_NAME]: gateway };
  writeFileSync(path, JSON.stringify({ mcpServers }), { mode: 0o600 });
}

export async function spawnClaude(
  supervisor: Supervisor,
  launch: Launch,
  mcpConfigPath: string,
  resumeToken?: string,
): Promise<Child> {
  // Joined by "=", so that a value which starts with a dash cannot become a flag.
  const args = [...launch.args, ...PROTOCOL_ARGS, `--mcp-config=${mcpConfigPath}`, `--max-turns=${launch.maxSteps}`];
  if (launch.model) args.push(`--model=${launch.model}`);
  if (resumeToken) args.push(`--resume=${resumeToken}`);
  const request = {
    command: launch.command ?? "claude",
    args,
    cwd: launch.workspace,
    env: environment(launch),
  };
  try {
    return await supervisor.spawn(request);
  } catch (cause) {
    throw spawnFailure(launch, cause);
  }
}

function spawnFailure(launch: Launch, cause: unknown): RuntimeFailure {
  // A missing folder gives the same error code as a missing program.
  if (!existsSync(launch.workspace)) {
    const message = 'The agent\'s workspace folder does not exist: create it, or correct "workspace" in the config.';
    return new RuntimeFailure("rejected", message, { cause });
  }
  if (systemCode(cause) === "ENOENT" || systemCode(cause) === "EACCES") {
    const message =
      "Claude Code is not installed: run `npm install -g @anthropic-ai/claude-code`, or set `runtimes.claude.command` to where it is.";
    return new RuntimeFailure("not-installed", message, { cause });
  }
  const message = "Claude Code could not be started: check that the machine has memory to spare.";
  return new RuntimeFailure("crash", message, { cause });
}
