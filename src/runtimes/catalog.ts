import type { BUILT_IN_RUNTIMES } from "../config/schema/runtimes.ts";
import type { RuntimeModule } from "./adapter.ts";

/** What must be known of a CLI without loading its adapter. */
export interface CliFacts {
  command: string;
  /** The command that installs it. Empty where we know of none. */
  install: string;
  /** Variables that would put it on metered billing, unless the config opts in. */
  keyVariables: string[];
  /** Files below the user's home that show a sign-in, each with text that it then holds. */
  loginFiles: Record<string, string>;
  /** A JSON file below the user's home in which it can be given one of `keyVariables`. */
  settingsFile?: string;
}

export interface CatalogEntry {
  title: string;
  cli?: CliFacts;
  load(): Promise<RuntimeModule>;
}

const acp = (name: string) => async () => (await import("./acp/index.ts")).acpRuntime(name);

/** For a name that only the config defines. */
export function customEntry(name: string, command: string): CatalogEntry {
  return { title: name, cli: { command, install: "", keyVariables: [], loginFiles: {} }, load: acp(name) };
}

export const catalog: Record<(typeof BUILT_IN_RUNTIMES)[number], CatalogEntry> = {
  claude: {
    title: "Claude Code",
    cli: {
      command: "claude",
      install: "npm install -g @anthropic-ai/claude-code",
      keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
      loginFiles: { ".claude/.credentials.json": "claudeAiOauth", ".claude.json": "oauthAccount" },
      settingsFile: ".claude/settings.json",
    },
    load: () => import("./claude/index.ts"),
  },
  codex: {
    title: "Codex",
    cli: {
      command: "codex",
      install: "npm install -g @openai/codex",
      keyVariables: ["OPENAI_API_KEY", "CODEX_API_KEY"],
      loginFiles: { ".codex/auth.json": "auth_mode", ".codex/config.toml": "model_provider" },
    },
    load: () => import("./codex/index.ts"),
  },
  gemini: {
    title: "Gemini CLI",
    cli: {
      command: "gemini",
      install: "npm install -g @google/gemini-cli",
      keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
      loginFiles: { ".gemini/oauth_creds.json": "refresh_token", ".gemini/settings.json": "selectedType" },
    },
    load: acp("gemini"),
  },
  opencode: {
    title: "OpenCode",
    cli: {
      command: "opencode",
      install: "npm install -g opencode-ai",
      keyVariables: ["OPENCODE_API_KEY"],
      loginFiles: { ".local/share/opencode/auth.json": "type", ".config/opencode/opencode.json": "provider" },
    },
    load: acp("opencode"),
  },
  copilot: {
    title: "Copilot",
    cli: {
      command: "copilot",
      install: "npm install -g @github/copilot",
      // GH_TOKEN and COPILOT_GITHUB_TOKEN are logins to the subscription, so they pass.
      keyVariables: ["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
      loginFiles: { ".copilot/config.json": "login", ".config/gh/hosts.yml": "user" },
    },
    load: acp("copilot"),
  },
  pi: {
    title: "Pi",
    cli: {
      command: "pi",
      install: "npm install -g @earendil-works/pi-coding-agent",
      keyVariables: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"],
      loginFiles: { ".pi/agent/auth.json": "type", ".pi/agent/models.json": "apiKey" },
    },
    load: () => import("./pi/index.ts"),
  },
  devin: {
    title: "Devin",
    cli: {
      command: "devin",
      install: "",
      keyVariables: ["WINDSURF_API_KEY"],
      loginFiles: { ".local/share/devin/credentials.toml": "=" },
    },
    load: acp("devin"),
  },
  api: { title: "Model API", load: () => import("./api/index.ts") },
};
