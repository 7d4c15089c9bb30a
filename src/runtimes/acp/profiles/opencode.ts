import { pathToFileURL } from "node:url";
import { newSecret } from "../../../core/ids.ts";
import { GATEWAY_SERVER_NAME, type Launch, RuntimeFailure } from "../../../core/runtime.ts";
import type { ToolAction } from "../../../core/tool-call.ts";
import { absolute, diff, globAction, grepAction, isGatewayTool, patchAction, WITHOUT_SECRETS } from "../actions.ts";
import type { Profile, Setting, ToolInput } from "../profile.ts";
import { pluginSource } from "./opencode-plugin.ts";

const PROVIDER_ID = "trunkline";
/** Longer than any question from the gateway's tools stays open. */
const MCP_TIMEOUT_MS = 24 * 3600_000;
/** It asks even though the plugin has, in case that fails to load. A subagent's question would never arrive. */
const PERMISSIONS = { "*": "ask", task: "deny", question: "deny" };

function providerConfig({ provider, model }: Launch): { model?: string; provider?: object; small_model?: string } {
  if (!provider) return {};
  if (!model)
    throw new RuntimeFailure("rejected", 'OpenCode needs a model for its provider: set the agent\'s "model".');
  const id = model.replace(`${PROVIDER_ID}/`, "");
  const isAnthropic = provider.api === "anthropic";
  const baseURL = provider.baseUrl ?? (isAnthropic ? "https://api.anthropic.com/v1" : "https://api.openai.com/v1");
  const limit = provider.contextWindow ? { context: provider.contextWindow, output: 0 } : undefined;
  const entry = {
    npm: isAnthropic ? "@ai-sdk/anthropic" : "@ai-sdk/openai-compatible",
    options: { baseURL, apiKey: provider.apiKey || "none" },
    models: { [id]: { limit, modalities: { input: ["text", "image"], output: ["text"] } } },
  };
  const chosen = `${PROVIDER_ID}/${id}`;
  const config = { model: chosen, small_model: chosen, enabled_providers: [PROVIDER_ID] };
  return { ...config, provider: { [PROVIDER_ID]: entry } };
}

async function actionOf(name: string, input: ToolInput, setting: Setting): Promise<ToolAction | undefined> {
  const paths = [absolute(input.filePath, setting)];
  const searched = [absolute(input.path, setting)];
  switch (name) {
    case "bash":
      return { kind: "shell", command: String(input.command), cwd: absolute(input.workdir, setting) };
    case "read":
      return { kind: "read", paths };
    case "write":
      return { kind: "write", paths, preview: String(input.content) };
    case "edit":
      return { kind: "write", paths, preview: diff(input.oldString, input.newString) };
    case "apply_patch":
      return patchAction(input.patchText, setting);
    case "grep":
      return grepAction(searched, { filter: input.include, excludesSecrets: !input.include });
    case "glob":
      return globAction(input.pattern, searched);
    case "webfetch":
      return { kind: "fetch", url: String(input.url) };
    case "websearch":
      return { kind: "web-search", query: String(input.query) };
    case "todowrite":
    case "invalid":
      return { kind: "internal" };
    default:
      return isGatewayTool(name, `${GATEWAY_SERVER_NAME}_`, setting) ? { kind: "gateway" } : undefined;
  }
}

function accountEnvironment(launch: Launch) {
  return launch.provider && { OPENCODE_CONFIG_CONTENT: JSON.stringify(providerConfig(launch)) };
}

export const opencode: Profile = {
  title: "OpenCode",
  command: "opencode",
  signIn: "run `opencode auth login`",
  traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: [] },
  takesProvider: true,
  takesSystemPrompt: true,
  steers: true,
  usageCovers: "last-call",
  terminal: {
    // Its stand-in for a title, which stays since the gateway turns titles off.
    ownTitle: /^New session - \d{4}-/,
    open: (launch, sessionId) => ({ args: [`--session=${sessionId}`], env: accountEnvironment(launch) }),
    serve: (launch) => ({
      args: ["acp"],
      env: {
        ...accountEnvironment(launch),
        OPENCODE_DISABLE_PROJECT_CONFIG: "1",
        OPENCODE_SERVER_PASSWORD: newSecret(),
      },
    }),
  },

  async prepare({ launch, write, writePrompt, openHooks }) {
    const { port, token } = await openHooks();
    const provider = providerConfig(launch);
    const config = {
      ...provider,
      plugin: [pathToFileURL(write("plugin.mjs", pluginSource(port, token))).href],
      instructions: [writePrompt("instructions.md")],
      // The title costs a model call, and `build` may have looser permissions of its own.
      agent: { title: { disable: true }, build: { permission: PERMISSIONS } },
      experimental: { continue_loop_on_deny: true, mcp_timeout: MCP_TIMEOUT_MS },
    };
    const env = {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_PERMISSION: JSON.stringify(PERMISSIONS),
      // It has no notion of a trusted folder: a project's settings would outrank ours, and its plugins would run.
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
      // `acp` also serves HTTP on loopback, by default to anyone.
      OPENCODE_SERVER_PASSWORD: newSecret(),
      OPENCODE_PURE: undefined,
    };
    return { args: ["acp"], env, fixedModel: provider.model };
  },

  async readHook(name, input, setting) {
    const action = (await actionOf(name, input, setting)) ?? { kind: "other", input };
    return { name, action, input: name === "grep" && !input.include ? { include: WITHOUT_SECRETS } : undefined };
  },
};
