import type { BUILT_IN_RUNTIMES } from "../config/schema/runtimes.ts";
import type { RuntimeModule } from "./adapter.ts";

/** What must be known of a CLI without loading its adapter. */
export interface CliFacts {
  command: string;
  install: string;
  /** Variables that would put it on metered billing, unless the config opts in. */
  keyVariables: string[];
  /** Files below the user's home that show a sign-in, each with text that it then holds. */
  loginFiles: Record<string, string>;
}

export interface CatalogEntry {
  title: string;
  cli?: CliFacts;
  load(): Promise<RuntimeModule>;
}

export const catalog: Record<(typeof BUILT_IN_RUNTIMES)[number], CatalogEntry> = {
  claude: {
    title: "Claude Code",
    cli: {
      command: "claude",
      install: "npm install -g @anthropic-ai/claude-code",
      keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
      loginFiles: { ".claude/.credentials.json": "claudeAiOauth", ".claude.json": "oauthAccount" },
    },
    load: () => import("./claude/index.ts"),
  },
  api: { title: "Model API", load: () => import("./api/index.ts") },
};
