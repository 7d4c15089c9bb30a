// Checks that names used in one part of the config are defined in another.
import { type KeyPath, type Problem, suggest } from "./problems.ts";
import type { Settings } from "./schema/index.ts";
import { BUILT_IN_RUNTIMES } from "./schema/runtimes.ts";

type Kind = "agent" | "runtime" | "provider";

/** Where each kind is named. A `*` stands for every key or index. */
const PLACES: Record<Kind, string[]> = {
  agent: [
    "defaultAgent",
    "users.*.pin.agent",
    "users.*.agents.*",
    "webhooks.*.agents.*",
    "channels.*.agent",
    "channels.*.accounts.*.agent",
    "channels.*.routes.*.agent",
    "channels.*.agentMappings.*.agentId",
    "crons.*.agent",
    "hooks.*.agent",
    "mesh.share.*",
  ],
  runtime: ["agents.*.runtime", "agents.*.fallback.*", "users.*.pin.runtime", "crons.*.runtime"],
  provider: ["agents.*.provider"],
};

/** A part that is switched off may name what is gone. */
function* namesAt(value: unknown, [step, ...rest]: string[], path: KeyPath = []): Generator<[string, KeyPath]> {
  if (typeof value === "string") yield [value, path];
  if (typeof value !== "object" || value === null || ("enabled" in value && value.enabled === false)) return;
  for (const [key, item] of Object.entries(value)) {
    if (step === "*" || step === key) yield* namesAt(item, rest, [...path, Array.isArray(value) ? Number(key) : key]);
  }
}

function* referencesIn(settings: Settings): Generator<[Kind, string, KeyPath]> {
  for (const id of Object.keys(settings.runtimes)) yield ["runtime", id, ["runtimes", id]];
  for (const [kind, places] of Object.entries(PLACES) as [Kind, string[]][]) {
    for (const place of places) {
      for (const [name, path] of namesAt(settings, place.split("."))) yield [kind, name, path];
    }
  }
}

function* sharedIdentities({ users }: Settings): Generator<Problem> {
  const holders = new Map<string, string>();
  for (const [id, user] of Object.entries(users)) {
    for (const [index, identity] of user.ids.entries()) {
      const holder = holders.get(identity) ?? id;
      holders.set(identity, holder);
      if (holder === id) continue;
      yield {
        path: ["users", id, "ids", index],
        text: `"${holder}" has this identity too. Keep it on one user.`,
      };
    }
  }
}

export function* checkReferences(settings: Settings): Generator<Problem> {
  const agents = Object.entries(settings.agents).filter(([, agent]) => agent.enabled);
  const withCommand = Object.keys(settings.runtimes).filter((id) => settings.runtimes[id]?.command);
  const defined: Record<Kind, string[]> = {
    agent: agents.map(([id]) => id),
    runtime: [...new Set([...BUILT_IN_RUNTIMES, ...withCommand])],
    provider: Object.keys(settings.providers),
  };
  if (agents.length === 0) yield { path: ["agents"], text: 'no agent is enabled. Add one, such as "main": {}.' };
  for (const id of withCommand.filter((each) => each !== each.toLowerCase())) {
    yield { path: ["runtimes", id], text: `write this name in lower case: "${id.toLowerCase()}".` };
  }
  for (const [kind, name, path] of referencesIn(settings)) {
    if (defined[kind].includes(name)) continue;
    if (kind === "agent" && Object.hasOwn(settings.agents, name)) {
      yield { path, text: `the agent "${name}" is switched off. Enable it, or name another.` };
    } else {
      yield { path, text: `there is no ${kind} "${name}". ${suggest(name, defined[kind])}` };
    }
  }
  for (const [id, agent] of agents) {
    if (agent.runtime !== "api" || agent.provider) continue;
    yield { path: ["agents", id, "provider"], text: 'the api runtime needs one. Name a key of "providers".' };
  }
  for (const [id] of settings.workers ? [] : agents.filter(([, agent]) => agent.workers)) {
    yield { path: ["agents", id, "workers"], text: 'name the broker too: "workers": { "url": "nats://…" }.' };
  }
  yield* sharedIdentities(settings);
}
