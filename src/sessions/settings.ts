import { requireAgentAccess } from "../access/users.ts";
import { type ConfigSource, requireAgent } from "../config/config.ts";
import { UserError } from "../core/errors.ts";
import { lowerMode, type Mode, type Principal } from "../core/principal.ts";
import type { SessionSettings } from "../core/turn.ts";
import type { RuntimeRegistry } from "../runtimes/registry.ts";

/** Goes back to the agent's model, or the runtime's own. */
export const DEFAULT_MODEL = "default";

export interface SettingsWish {
  agent?: string;
  runtime?: string;
  model?: string;
  mode?: Mode;
}

function refuseIfPinned(what: string, pinned: string | undefined, wished: string): void {
  if (pinned === undefined || pinned === wished) return;
  throw new UserError("forbidden", `You are pinned to the ${what} "${pinned}". An owner can change that.`);
}

/** A fresh start with an agent ends a raised mode, and keeps a lowered one. */
export function modeAfterRestart(mode: Mode | null, agentMode: Mode): Mode | null {
  return mode !== null && lowerMode(mode, agentMode) !== agentMode ? mode : null;
}

/** The changes that grant a wish, from a command or from HTTP alike. Throws if the sender may not have it. */
export function changeSettings(
  parts: { config: ConfigSource; runtimes: RuntimeRegistry },
  current: Partial<SessionSettings> & { agent: string },
  sender: Principal,
  wish: SettingsWish,
): Partial<SessionSettings> {
  const config = parts.config.current;
  const changes: Partial<SessionSettings> = {};
  if (wish.agent !== undefined) {
    const agent = requireAgent(config, wish.agent);
    requireAgentAccess(sender, agent.id);
    const mode = modeAfterRestart(current.mode ?? null, agent.mode);
    if (agent.id !== current.agent) Object.assign(changes, { agent: agent.id, runtime: null, model: null, mode });
  }
  if (wish.runtime !== undefined) {
    const runtime = parts.runtimes.require(wish.runtime);
    refuseIfPinned("runtime", sender.pin?.runtime, runtime);
    const next = { ...current, ...changes };
    const inUse = next.runtime ?? config.agents.get(next.agent)?.runtime;
    if (runtime !== inUse) Object.assign(changes, { runtime, model: null });
  }
  if (wish.model?.toLowerCase() === DEFAULT_MODEL) {
    changes.model = null;
  } else if (wish.model !== undefined) {
    refuseIfPinned("model", sender.pin?.model, wish.model);
    if (!/^[\w@][^\s]{0,199}$/.test(wish.model)) throw new UserError("invalid", "That is not a model's name.");
    changes.model = wish.model;
  }
  if (wish.mode !== undefined) {
    if (lowerMode(wish.mode, sender.maxMode) !== wish.mode) {
      throw new UserError(
        "forbidden",
        `The mode ${wish.mode} is an owner's to grant. Yours goes up to ${sender.maxMode}.`,
      );
    }
    changes.mode = wish.mode;
  }
  return changes;
}
