import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import type { Settings } from "./schema/index.ts";

export type Agent = Settings["agents"][string] & { id: string; name: string; workspace: string };
export type User = Settings["users"][string];

/** The settings, resolved: agents have their ids and absolute workspaces, and disabled ones are gone. */
export interface Config extends Omit<Settings, "agents" | "users" | "defaultAgent"> {
  agents: ReadonlyMap<string, Agent>;
  users: ReadonlyMap<string, User>;
  defaultAgent: string;
}

/** Parts read `current` when they need a value, and so follow a reload without being told. */
export interface ConfigSource {
  readonly current: Config;
}

export function resolvePath(base: string, path: string): string {
  return resolve(
    base,
    path.replace(/^~(?=$|\/)/, () => homedir()),
  );
}

export function resolveConfig(settings: Settings, folders: { home: string; config: string }): Config {
  const agents = new Map<string, Agent>();
  for (const [id, agent] of Object.entries(settings.agents)) {
    if (!agent.enabled) continue;
    const workspace = resolvePath(folders.config, agent.workspace ?? join(folders.home, "workspaces", id));
    agents.set(id, { ...agent, id, name: agent.name ?? id, workspace });
  }
  const [firstAgent = ""] = agents.keys();
  const users = new Map(Object.entries(settings.users));
  return { ...settings, agents, users, defaultAgent: settings.defaultAgent ?? firstAgent };
}

/** Finds an agent by its key, in any letter case. */
export function requireAgent(config: Config, id: string): Agent {
  const sameLetters = (agent: Agent) => agent.id.toLowerCase() === id.toLowerCase();
  const agent = config.agents.get(id) ?? [...config.agents.values()].find(sameLetters);
  if (!agent)
    throw new UserError(
      "not_found",
      `There is no agent "${id}". See /agent list, and choose one with /agent set or --agent.`,
    );
  return agent;
}
