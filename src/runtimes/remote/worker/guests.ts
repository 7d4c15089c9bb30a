import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Agent, Config } from "../../../config/config.ts";
import type { LiveConfig } from "../../../config/live-config.ts";
import { agentSchema } from "../../../config/schema/agents.ts";
import { RuntimeFailure } from "../../../core/runtime.ts";
import type { ProbedAgent, SharedAgent } from "../protocol.ts";

const UNSEEN_FOLDER =
  "The worker does not see this conversation's folder. For worktrees, `worktrees` in the gateway's home must be on the shared volume too.";

/** The worker's config with the gateway's agents in place of its own, which lend only `env` and `mcpServers`. */
export class Guests {
  readonly #own: LiveConfig;
  readonly #homeFolder: string;
  readonly #agents = new Map<string, Agent>();

  constructor(own: LiveConfig, homeFolder: string) {
    this.#own = own;
    this.#homeFolder = homeFolder;
  }

  get current(): Config {
    return { ...this.#own.current, agents: this.#agents };
  }

  get secretVariables(): ReadonlySet<string> {
    return this.#own.secretVariables;
  }

  onReload(listener: () => void): void {
    this.#own.onReload(listener);
  }

  /** Why an agent cannot be served here, by its id. */
  check(agents: ProbedAgent[]): Record<string, string> {
    const problems: Record<string, string> = {};
    for (const shared of agents) {
      const { id, workspace } = shared.settings;
      this.#add(shared);
      const isShared =
        existsSync(workspace) && realpathSync(workspace) === dirname(shared.probe) && existsSync(shared.probe);
      const unseen = `It does not see the gateway's ${workspace}: mount the shared volume at the same path.`;
      const problem = isShared ? (this.#whatIsExposed(dirname(shared.probe)) ?? this.#whatIsMissing(shared)) : unseen;
      if (problem) problems[id] = problem;
    }
    return problems;
  }

  admit(shared: SharedAgent): Agent {
    const problem = this.#whatIsMissing(shared);
    if (problem) throw new RuntimeFailure("rejected", `The worker cannot run this agent. ${problem}`);
    // A worktree was not there to be checked when the worker joined. An empty folder must not be made in its place.
    if (!existsSync(shared.settings.workspace)) throw new RuntimeFailure("rejected", UNSEEN_FOLDER);
    return this.#add(shared);
  }

  #add({ settings }: SharedAgent): Agent {
    const { env = {}, mcpServers = {} } = this.#own.current.agents.get(settings.id) ?? {};
    const agent = { ...agentSchema.parse({}), ...settings, name: settings.id, env, mcpServers };
    this.#agents.set(agent.id, agent);
    return agent;
  }

  /** The gate guards the gateway's home, and does not know where a worker's is. */
  #whatIsExposed(workspace: string): string | undefined {
    if (!join(realpathSync(this.#homeFolder), "/").startsWith(join(workspace, "/"))) return undefined;
    return `Its home lies inside the workspace ${workspace}: move it with TRUNKLINE_HOME.`;
  }

  #whatIsMissing({ settings: { id, provider }, envNames, mcpServerNames }: SharedAgent): string | undefined {
    const { agents, providers } = this.#own.current;
    const { env = {}, mcpServers = {} } = agents.get(id) ?? {};
    const missing = [
      ...(provider && !providers[provider] ? [`providers.${provider}`] : []),
      ...envNames.filter((name) => !(name in env)).map((name) => `agents.${id}.env.${name}`),
      ...mcpServerNames.filter((name) => !(name in mcpServers)).map((name) => `agents.${id}.mcpServers.${name}`),
    ];
    return missing.length > 0
      ? `Add ${missing.join(", ")} to its own config: the gateway sends no secrets.`
      : undefined;
  }
}
