import type { BUILT_IN_RUNTIMES } from "../config/schema/runtimes.ts";
import type { RuntimeModule } from "./adapter.ts";
import { CLAUDE, type CliFacts, CODEX, COPILOT, customCli, DEVIN, GEMINI, OPENCODE, PI } from "./clis.ts";

export type { CliFacts };

export interface CatalogEntry {
  title: string;
  cli?: CliFacts;
  load(): Promise<RuntimeModule>;
}

const entry = (cli: CliFacts, load: CatalogEntry["load"]): CatalogEntry => ({ title: cli.title, cli, load });
const acp = (cli: CliFacts) => entry(cli, async () => (await import("./acp/index.ts")).acpRuntime(cli.id));

export const customEntry = (name: string, command: string) => acp(customCli(name, command));

export const catalog: Record<(typeof BUILT_IN_RUNTIMES)[number], CatalogEntry> = {
  claude: entry(CLAUDE, () => import("./claude/index.ts")),
  codex: entry(CODEX, () => import("./codex/index.ts")),
  gemini: acp(GEMINI),
  opencode: acp(OPENCODE),
  copilot: acp(COPILOT),
  pi: entry(PI, () => import("./pi/index.ts")),
  devin: acp(DEVIN),
  api: { title: "Model API", load: () => import("./api/index.ts") },
};
