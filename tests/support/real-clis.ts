// Points each real CLI at the scripted model, through its own settings, as a user with an account would have them.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Writes any settings files into `home`, and gives the variables to add to `PATH`. */
type Account = (stubUrl: string, home: string) => Record<string, string>;

const KEY = "dummy";
const MODELS = ["stub-model", "stub-two"];

/** Writes files below a folder. An object is written as JSON. */
export function putFiles(folder: string, files: Record<string, string | object>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}

export const realClis = {
  claude: (stubUrl, home) => ({
    HOME: home,
    ANTHROPIC_BASE_URL: stubUrl,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_TMPDIR: home,
  }),

  codex(stubUrl, home) {
    const settings = [
      'model = "stub-model"',
      'model_provider = "stub"',
      // With no network, sending analytics holds up the exit for five seconds.
      "analytics.enabled = false",
      "[model_providers.stub]",
      'name = "Stub"',
      `base_url = "${stubUrl}/v1"`,
      'wire_api = "responses"',
      'env_key = "STUB_KEY"',
    ];
    putFiles(home, { ".codex/config.toml": `${settings.join("\n")}\n` });
    return { HOME: home, STUB_KEY: KEY };
  },

  copilot: (stubUrl, home) => ({
    HOME: home,
    COPILOT_PROVIDER_BASE_URL: `${stubUrl}/v1`,
    COPILOT_PROVIDER_API_KEY: KEY,
    COPILOT_MODEL: "stub-model",
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
  }),

  gemini(stubUrl, home) {
    const settings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      // The default, `auto`, puts a routing request before every turn.
      model: { name: "gemini-2.5-flash" },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
    };
    putFiles(home, { ".gemini/settings.json": settings });
    return { HOME: home, GOOGLE_GEMINI_BASE_URL: stubUrl, GEMINI_API_KEY: KEY, GEMINI_CLI_TRUST_WORKSPACE: "true" };
  },

  opencode(stubUrl, home) {
    const facts = {
      modalities: { input: ["text", "image"], output: ["text"] },
      limit: { context: 200_000, output: 8000 },
      cost: { input: 1, output: 2 },
    };
    const stub = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${stubUrl}/v1`, apiKey: KEY },
      models: Object.fromEntries(MODELS.map((id) => [id, facts])),
    };
    const settings = { provider: { stub }, enabled_providers: ["stub"], model: "stub/stub-model" };
    putFiles(home, { ".config/opencode/opencode.json": settings });
    return {
      HOME: home,
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      npm_config_offline: "true",
    };
  },

  pi(stubUrl, home) {
    const cost = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
    const models = MODELS.map((id) => ({ id, input: ["text", "image"], cost }));
    const stub = { api: "openai-completions", baseUrl: `${stubUrl}/v1`, apiKey: KEY, models };
    putFiles(home, {
      ".pi/agent/models.json": { providers: { stub } },
      ".pi/agent/settings.json": { defaultProvider: "stub", defaultModel: "stub-model" },
    });
    return { HOME: home, PI_OFFLINE: "1" };
  },
} satisfies Record<string, Account>;
