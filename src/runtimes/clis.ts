/** What is known of a CLI without loading its adapter. */
export interface CliFacts {
  /** Its key in the config. */
  id: string;
  title: string;
  command: string;
  /** The command that installs it. Empty where we know of none. */
  install: string;
  /** How to sign in, as an instruction. */
  signIn: string;
  /** Variables that would put it on metered billing, unless the config opts in. */
  keyVariables: string[];
  /** Files that show a sign-in, each with what it then holds. A leading variable names the folder. */
  loginFiles: Record<string, RegExp>;
  /** A JSON file below the user's home in which it can be given one of `keyVariables`. */
  settingsFile?: string;
}

export const CLAUDE: CliFacts = {
  id: "claude",
  title: "Claude Code",
  command: "claude",
  install: "npm install -g @anthropic-ai/claude-code",
  signIn: "run `claude auth login`",
  keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  loginFiles: {
    "$CLAUDE_CONFIG_DIR/.credentials.json": /claudeAiOauth/,
    // On macOS the login itself is in the keychain.
    "$CLAUDE_CONFIG_DIR/.claude.json": /oauthAccount/,
    ".claude.json": /oauthAccount/,
  },
  settingsFile: ".claude/settings.json",
};

export const CODEX: CliFacts = {
  id: "codex",
  title: "Codex",
  command: "codex",
  install: "npm install -g @openai/codex",
  signIn: "run `codex login`",
  keyVariables: ["OPENAI_API_KEY", "CODEX_API_KEY"],
  loginFiles: { "$CODEX_HOME/auth.json": /auth_mode|tokens/, "$CODEX_HOME/config.toml": /^\s*model_provider\s*=/m },
};

export const GEMINI: CliFacts = {
  id: "gemini",
  title: "Gemini CLI",
  command: "gemini",
  install: "npm install -g @google/gemini-cli",
  signIn: "run `gemini` and sign in",
  keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  loginFiles: {
    "$GEMINI_CLI_HOME/.gemini/oauth_creds.json": /refresh_token/,
    "$GEMINI_CLI_HOME/.gemini/.env": /_API_KEY=./,
    // Not "gemini-api-key": that only says that a key is expected, most often from the environment.
    "$GEMINI_CLI_HOME/.gemini/settings.json": /"selectedType":\s*"(?!gemini-api-key)/,
  },
};

export const OPENCODE: CliFacts = {
  id: "opencode",
  title: "OpenCode",
  command: "opencode",
  install: "npm install -g opencode-ai",
  signIn: "run `opencode auth login`",
  keyVariables: ["OPENCODE_API_KEY"],
  loginFiles: {
    "$XDG_DATA_HOME/opencode/auth.json": /"type"/,
    "$XDG_CONFIG_HOME/opencode/opencode.json": /"provider"/,
    "$XDG_CONFIG_HOME/opencode/opencode.jsonc": /"provider"/,
  },
};

export const COPILOT: CliFacts = {
  id: "copilot",
  title: "Copilot",
  command: "copilot",
  install: "npm install -g @github/copilot",
  signIn: "run `copilot login`",
  // GH_TOKEN and COPILOT_GITHUB_TOKEN are logins to the subscription, so they pass.
  keyVariables: ["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
  loginFiles: { "$COPILOT_HOME/config.json": /"login"/, "$XDG_CONFIG_HOME/gh/hosts.yml": /user/ },
};

export const PI: CliFacts = {
  id: "pi",
  title: "Pi",
  command: "pi",
  install: "npm install -g @earendil-works/pi-coding-agent",
  signIn: "run `pi` and then /login",
  keyVariables: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"],
  loginFiles: { "$PI_CODING_AGENT_DIR/auth.json": /"type"/, "$PI_CODING_AGENT_DIR/models.json": /"apiKey"/ },
};

export const DEVIN: CliFacts = {
  id: "devin",
  title: "Devin",
  command: "devin",
  install: "",
  signIn: "run `devin auth login`",
  keyVariables: ["WINDSURF_API_KEY"],
  loginFiles: { "$XDG_DATA_HOME/devin/credentials.toml": /=/ },
};

/** For a name that only the config defines. */
export function customCli(id: string, command = id): CliFacts {
  const signIn = "sign in with its own command";
  return { id, title: id, command, install: "", signIn, keyVariables: [], loginFiles: {} };
}
