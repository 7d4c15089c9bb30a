import type { ConfigSource } from "../config/config.ts";
import type { Home } from "../config/home.ts";
import type { Logger } from "../core/log.ts";
import type { Store } from "../store/store.ts";
import { Documents } from "./documents.ts";
import { EVERYONE } from "./layout.ts";
import { Library } from "./library.ts";
import { agentAudience } from "./shelves.ts";
import { Skills } from "./skills.ts";

export function createKnowledge(parts: { home: Home; store: Store; config: ConfigSource; log: Logger }) {
  const folder = parts.home.knowledge;
  const documents = new Documents(parts.home.folder);
  const isSandboxed = (workspace: string) =>
    [...parts.config.current.agents.values()].some((agent) => agent.sandbox && agent.workspace === workspace);
  const skills = new Skills(documents, isSandboxed);
  return { folder, documents, skills, library: new Library({ ...parts, folder, documents }) };
}

export type Knowledge = ReturnType<typeof createKnowledge>;

/** What can be read by someone who has these scopes and uses these agents. */
export function audiencesFor(scopes: string[], agents: string[]): string[] {
  return [EVERYONE, ...scopes, ...agents.map(agentAudience)];
}
