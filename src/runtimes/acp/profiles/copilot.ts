import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { GATEWAY_SERVER_NAME, type HistoryEntry, type Launch, RuntimeFailure } from "../../../core/runtime.ts";
import type { ToolAction } from "../../../core/tool-call.ts";
import { absolute, diff, globAction, grepAction, isGatewayTool, patchAction, WITHOUT_SECRETS } from "../actions.ts";
import type { Profile, Setting, Start, ToolInput } from "../profile.ts";
import { mcpServersOf } from "../session.ts";

/** Longer than any approval or question stays open. */
const PATIENCE_SECONDS = 24 * 3600;
const INTERNAL_TOOLS = new Set(["read_bash", "stop_bash", "list_bash", "read_agent", "list_agents", "report_intent"]);
const GREP_TOOLS = new Set(["grep", "rg"]);

/** Copilot would run the tool after a hook that printed nothing, so every failure prints a refusal. */
function hookScript(port: number, token: string): string {
  return `payload=$(cat)
reply=$(exec 3<>/dev/tcp/127.0.0.1/${port} && printf '%s{"event":"%s","payload":%s}\\n' '${token}' "$1" "$payload" >&3 && cat <&3)
[ -n "$reply" ] || reply='{"permissionDecision":"deny","permissionDecisionReason":"The gateway did not answer."}'
printf '%s\\n' "$reply"
`;
}

function providerEnvironment({ provider, model, env }: Launch): Start["env"] {
  if (!provider) return {};
  if (!model) throw new RuntimeFailure("rejected", 'Copilot needs a model for its provider: set the agent\'s "model".');
  const isAnthropic = provider.api === "anthropic";
  const baseUrl = provider.baseUrl ?? (isAnthropic ? "https://api.anthropic.com" : "https://api.openai.com/v1");
  const inherited = Object.keys(env).filter((name) => name.startsWith("COPILOT_PROVIDER_"));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    COPILOT_PROVIDER_TYPE: provider.api,
    COPILOT_PROVIDER_BASE_URL: isAnthropic ? baseUrl.replace(/\/v1\/*$/, "") : baseUrl,
    COPILOT_PROVIDER_API_KEY: provider.apiKey,
    COPILOT_PROVIDER_MAX_PROMPT_TOKENS: provider.contextWindow?.toString(),
  };
}

async function actionOf(name: string, input: ToolInput, setting: Setting): Promise<ToolAction | undefined> {
  const paths = [input.path ?? input.paths].flat().map((path) => absolute(path, setting));
  const searched = [input.paths ?? input.path].flat().map((path) => absolute(path, setting));
  if (GREP_TOOLS.has(name)) return grepAction(searched, { filter: input.glob, excludesSecrets: !input.glob });
  switch (name) {
    case "bash":
      return { kind: "shell", command: String(input.command) };
    case "view":
      return { kind: "read", paths };
    case "create":
      return { kind: "write", paths, preview: String(input.file_text) };
    case "edit":
      return { kind: "write", paths, preview: diff(input.old_str, input.new_str) };
    case "apply_patch":
      return patchAction(input.input ?? input.patch, setting);
    case "glob":
      return globAction(input.pattern, searched);
    case "web_fetch":
      return { kind: "fetch", url: String(input.url) };
    case "web_search":
      return { kind: "web-search", query: String(input.query) };
    default:
      if (INTERNAL_TOOLS.has(name)) return { kind: "internal" };
      return isGatewayTool(name, `${GATEWAY_SERVER_NAME}-`, setting) ? { kind: "gateway" } : undefined;
  }
}

async function readSaved({ env }: Launch, sessionId: string): Promise<HistoryEntry[]> {
  const folder = env.COPILOT_HOME ?? join(env.HOME ?? homedir(), ".copilot");
  const log = await readFile(join(folder, "session-state", basename(sessionId), "events.jsonl"), "utf8");
  // The last piece is empty, or a line that a terminal is still writing.
  const events = log
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  return events.flatMap(({ type, data }): HistoryEntry[] => {
    if ((type !== "user.message" && type !== "assistant.message") || !data.content) return [];
    return [{ role: type === "user.message" ? "user" : "assistant", text: data.content }];
  });
}

function accountEnvironment(launch: Launch): Start["env"] {
  return { ...providerEnvironment(launch), COPILOT_MODEL: launch.model ?? launch.env.COPILOT_MODEL };
}

export const copilot: Profile = {
  title: "Copilot",
  command: "copilot",
  signIn: "run `copilot login`",
  traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] },
  takesProvider: true,
  takesSystemPrompt: true,
  usageCovers: "session",
  // Whole sentences in one piece, where a model's text comes a few words at a time.
  notice: /^(Error: \S|(Info|Warning): \S+ \S)/,
  terminal: {
    open: (launch, sessionId) => ({ args: [`--resume=${sessionId}`], env: accountEnvironment(launch) }),
    serve: (launch) => ({ args: ["--acp"], env: accountEnvironment(launch) }),
    read: readSaved,
  },

  async prepare(preparation) {
    const { launch, write } = preparation;
    const { port, token } = await preparation.openHooks();
    const env = { TRUNKLINE_HOOK: write("hook.sh", hookScript(port, token)) };
    const hook = (event: string) => [
      { type: "command", bash: `set -- ${event}; . "$TRUNKLINE_HOOK"`, env, timeoutSec: PATIENCE_SECONDS },
    ];
    const hooks = { userPromptSubmitted: hook("prompt"), preToolUse: hook("tool"), errorOccurred: hook("error") };
    write("plugin/hooks.json", { version: 1, hooks });
    const plugin = dirname(write("plugin/plugin.json", { name: "trunkline", hooks: "hooks.json" }));

    // In a file, since `session/new` silently drops servers that use stdio.
    const servers = Object.entries(mcpServersOf(preparation)).map(([name, server]) => [
      name,
      { type: "url" in server ? "http" : "local", tools: ["*"], timeout: PATIENCE_SECONDS * 1000, ...server },
    ]);
    const mcpConfig = write("mcp.json", { mcpServers: Object.fromEntries(servers) });
    const instructions = dirname(preparation.writePrompt("trunkline.instructions.md"));
    const fixedModel = launch.model ?? launch.env.COPILOT_MODEL;
    return {
      args: ["--acp", `--plugin-dir=${plugin}`, `--additional-mcp-config=@${mcpConfig}`],
      env: {
        ...providerEnvironment(launch),
        COPILOT_MODEL: fixedModel,
        COPILOT_ALLOW_ALL: undefined,
        COPILOT_CUSTOM_INSTRUCTIONS_DIRS: [launch.env.COPILOT_CUSTOM_INSTRUCTIONS_DIRS ?? [], instructions]
          .flat()
          .join(),
      },
      hasMcpServers: true,
      fixedModel,
    };
  },

  async readHook(name, input, setting) {
    const action = (await actionOf(name, input, setting)) ?? { kind: "other", input };
    if (GREP_TOOLS.has(name) && !input.glob) return { name, action, input: { ...input, glob: WITHOUT_SECRETS } };
    // A subagent that outlived its turn would have its calls refused, or judged by the next sender's rights.
    return { name, action, input: name === "task" ? { ...input, mode: "sync" } : undefined };
  },
};
