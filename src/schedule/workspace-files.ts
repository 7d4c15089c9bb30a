import type { Config } from "../config/config.ts";
import { namesIn } from "../core/folders.ts";
import { type Declaration, splitDeclarations } from "../knowledge/declarations.ts";
import { type Documents, perDocument } from "../knowledge/documents.ts";

const MAX_DECLARATIONS = 500;
const NONE: Declaration[] = [];

export type ListedHook = Config["hooks"][string] & { id: string; source: "config" | "file" };

export const isLifecycle = (event: string) => event === "startup" || event === "shutdown";

export interface WorkspaceFile {
  agent: string;
  /** The same array for as long as the file is unchanged. */
  declarations: Declaration[];
  /** Why it could not be read. */
  problem?: string;
}

const READERS = new Map(
  ["heartbeat.md", "agents.md"].map((name) => [name, perDocument(({ text }) => splitDeclarations(name, text))]),
);

function read(documents: Documents, root: string, file: string): Omit<WorkspaceFile, "agent">[] {
  const reader = READERS.get(file.toLowerCase());
  if (!reader) return [];
  const document = documents.tryRead({ root, file });
  if (document.problem) return [{ declarations: NONE, problem: document.problem }];
  const { declarations } = reader(document);
  if (declarations.length <= MAX_DECLARATIONS) return [{ declarations }];
  return [{ declarations: NONE, problem: `${file} declares more than ${MAX_DECLARATIONS} jobs and hooks.` }];
}

/** Each workspace's heartbeat.md and AGENTS.md. Of agents that share one, the first has it, so that nothing runs twice. */
export function readWorkspaceFiles(config: Config, documents: Documents): WorkspaceFile[] {
  const agents = [...config.agents.values()];
  return agents
    .filter((agent) => agents.find(({ workspace }) => workspace === agent.workspace) === agent)
    .flatMap(({ id, workspace }) =>
      namesIn(workspace)
        .flatMap((name) => read(documents, workspace, name))
        .map((file) => ({ agent: id, ...file })),
    );
}

/** The config's hooks, then those of each AGENTS.md. */
export function listHooks(config: Config, documents: Documents): ListedHook[] {
  const hooks = Object.entries(config.hooks).map(([id, hook]): ListedHook => ({ id, source: "config", ...hook }));
  for (const { agent, declarations } of readWorkspaceFiles(config, documents)) {
    for (const { kind, name, fields } of declarations) {
      const event = name.toLowerCase();
      if (kind !== "hook" || !isLifecycle(event)) continue;
      hooks.push({ id: `${agent}.${event}`, source: "file", enabled: true, event, agent, prompt: fields.instruction });
    }
  }
  return hooks;
}
