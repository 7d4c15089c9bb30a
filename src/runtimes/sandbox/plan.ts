// Decides what an agent's sandbox holds. It runs for every turn, so it loads nothing of the sandbox itself.
import { existsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Agent, type Config, resolvePath } from "../../config/config.ts";
import type { Home } from "../../config/home.ts";
import { digest } from "../../core/ids.ts";
import type { SandboxPlan } from "../../core/runtime.ts";

/** The conversation that a launch is for. */
export interface Occupant {
  sessionId: string;
  attachmentFolder?: string;
}

const shortName = (text: string) => digest(text).slice(0, 24);

export function planSandbox(config: Config, home: Home, agentId: string, occupant?: Occupant): SandboxPlan | undefined {
  const agent = config.agents.get(agentId) as Agent;
  if (!agent.sandbox) return undefined;
  const { hosts = [], read = [] } = agent.sandbox === true ? {} : agent.sandbox;
  const workspaces = [...config.agents.values()].map(({ workspace }) => workspace);
  const hidden = [homedir(), join(homedir(), ".ssh"), home.folder, home.config, tmpdir(), "/tmp", ...workspaces];
  return {
    // One for each conversation, since a CLI keeps there all that was said.
    stateFolder: join(home.sandboxes, shortName(`${agent.id} ${occupant?.sessionId}`)),
    cacheFolder: join(home.sandboxes, `cache-${shortName(agent.id)}`),
    repository: agent.workspace,
    hidden: [...new Set(hidden)].filter(existsSync),
    readable: read.map((path) => resolvePath(dirname(home.config), path)),
    attachmentFolder: occupant?.attachmentFolder,
    hosts,
  };
}
