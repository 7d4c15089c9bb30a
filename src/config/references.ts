// Checks that names used in one part of the config are defined in another.
import { listAccounts } from "./accounts.ts";
import { type KeyPath, type Problem, suggest } from "./problems.ts";
import type { Settings } from "./schema/index.ts";
import { BUILT_IN_RUNTIMES } from "./schema/runtimes.ts";

type Kind = "agent" | "runtime" | "provider";
type Reference = [kind: Kind, name: string | undefined, path: KeyPath];

function* referencesIn(settings: Settings): Generator<Reference> {
  yield ["agent", settings.defaultAgent, ["defaultAgent"]];
  for (const id of Object.keys(settings.runtimes)) yield ["runtime", id, ["runtimes", id]];
  for (const [id, agent] of Object.entries(settings.agents)) {
    yield ["runtime", agent.runtime, ["agents", id, "runtime"]];
    for (const [index, runtime] of agent.fallback.entries())
      yield ["runtime", runtime, ["agents", id, "fallback", index]];
    yield ["provider", agent.provider, ["agents", id, "provider"]];
  }
  for (const [id, user] of Object.entries(settings.users)) {
    yield ["agent", user.pin?.agent, ["users", id, "pin", "agent"]];
    yield ["runtime", user.pin?.runtime, ["users", id, "pin", "runtime"]];
    for (const [index, agent] of (user.agents ?? []).entries()) {
      yield ["agent", agent, ["users", id, "agents", index]];
    }
  }
  for (const [id, { agents = [], enabled }] of Object.entries(settings.webhooks)) {
    for (const [index, agent] of enabled ? agents.entries() : [])
      yield ["agent", agent, ["webhooks", id, "agents", index]];
  }
  const { routes = [], agentMappings = [] } = settings.channels.gitlab?.enabled ? settings.channels.gitlab : {};
  for (const [index, { agent }] of routes.entries()) {
    yield ["agent", agent, ["channels", "gitlab", "routes", index, "agent"]];
  }
  for (const [index, { agentId }] of agentMappings.entries()) {
    yield ["agent", agentId, ["channels", "gitlab", "agentMappings", index, "agentId"]];
  }
  for (const [index, { agent }] of (settings.channels.whatsapp?.routes ?? []).entries()) {
    yield ["agent", agent, ["channels", "whatsapp", "routes", index, "agent"]];
  }
  for (const [id, { enabled, agent, runtime }] of Object.entries(settings.crons)) {
    if (!enabled) continue;
    yield ["agent", agent, ["crons", id, "agent"]];
    yield ["runtime", runtime, ["crons", id, "runtime"]];
  }
  for (const [id, { enabled, agent }] of Object.entries(settings.hooks)) {
    if (enabled) yield ["agent", agent, ["hooks", id, "agent"]];
  }
  for (const [index, agent] of (settings.mesh.share ?? []).entries()) yield ["agent", agent, ["mesh", "share", index]];
  for (const { agent, path } of listAccounts(settings)) yield ["agent", agent, [...path, "agent"]];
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
    if (name === undefined || defined[kind].includes(name)) continue;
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
