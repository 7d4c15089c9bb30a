import { join } from "node:path";
import { resolvePath } from "../config/config.ts";
import { expandVariables } from "../config/expand.ts";
import { phoneDigits } from "../config/schema/whatsapp.ts";
import { readTextFile } from "../core/files.ts";
import { formatMarkdown, listField, parseMarkdown, textField } from "../core/front-matter.ts";
import { newSecret } from "../core/ids.ts";
import { EVERYONE, folderOf } from "../knowledge/layout.ts";
import { filesBelow } from "../knowledge/shelves.ts";
import { workspaceRules } from "./permissions.ts";
import { type Plan, secret } from "./plan.ts";
import { at, type Data, entries, list, object, positive, readData, readEnv, text, texts } from "./read.ts";
import { addPairing } from "./whatsapp.ts";
import { placeWorkspace } from "./workspace.ts";

const PROVIDERS: Record<string, Data> = {
  claude: { api: "anthropic" },
  openai: { api: "openai" },
  ollama: { api: "openai", baseUrl: "http://127.0.0.1:11434/v1" },
};
const GROUP_POLICIES: Record<string, string> = { block: "off", all: "all" };

const agentOf = (plan: Plan, name: unknown) => (text(name) ? plan.agent(String(name)) : undefined);

function secretOf(value: unknown) {
  const unset = /^\$\{(\w+)\}$/.exec(text(value) ?? "")?.[1];
  if (unset) throw new Error(`${unset} is set neither in its .env nor in the environment.`);
  return secret(text(value));
}

function addProvider(plan: Plan, config: Data, name: string): string {
  const key = plan.key("providers", name);
  const { apiKey, baseUrl } = object(at(config, "providers", name));
  if (!PROVIDERS[name] && !baseUrl) throw new Error(`Its provider ${name} has no baseUrl.`);
  plan.set(`providers.${key}`, { ...PROVIDERS[name], ...(baseUrl ? { baseUrl } : {}), apiKey: secretOf(apiKey) });
  return key;
}

function addAgent(plan: Plan, config: Data, name: string, agent: Data): string {
  const id = plan.agent(name);
  const path = resolvePath(plan.folder, text(agent.workspace) ?? join("agents", name));
  const tier = text(agent.tier) ?? "claude-code";
  const provider = tier === "claude-code" ? undefined : addProvider(plan, config, text(agent.provider) ?? "claude");
  plan.set(`agents.${id}`, {
    name: text(agent.name),
    description: text(agent.systemPrompt),
    workspace: placeWorkspace(plan, id, path),
    runtime: tier === "orchestrator" ? "api" : "claude",
    provider,
    model: text(agent.model, at(config, "providers", text(agent.provider) ?? "claude", "defaultModel")),
    mentions: texts(agent.mentions),
    maxConcurrent: positive(agent.maxConcurrent),
    mode: agent.permissionMode === "plan" ? "restricted" : "ask",
    allow: workspaceRules(plan, id, path),
  });
  if (/^(bypass|acceptEdits|dontAsk)/.test(text(agent.permissionMode) ?? "")) plan.noteBypass(id);
  return id;
}

function addBots(plan: Plan, channel: string, settings: Data, accounts: [string, Data][]): void {
  const { dm, group } = object(settings.policy);
  const policy = {
    dm: dm === "block" ? "off" : "pair",
    group: GROUP_POLICIES[String(group)] ?? "mention-required",
  };
  plan.set(`channels.${channel}`, { policy });
  if (dm !== "block") plan.noteOpenDoor(channel);
  for (const [name, account] of accounts) {
    plan.attempt(`The ${channel} bot ${name}`, () => {
      const bot = { token: secretOf(account.token), agent: agentOf(plan, account.agentBinding) };
      plan.addBot(channel, name, bot, settings.enabled === true, policy);
    });
  }
}

function addWhatsApp(plan: Plan, settings: Data): void {
  const agent = agentOf(plan, settings.defaultAgent);
  const routes = list(settings.routes)
    .map(object)
    .map((route) => ({ contact: text(route.contact), group: text(route.group), agent: agentOf(plan, route.agent) }));
  plan.set("channels.whatsapp", { enabled: false, agent, routes }, settings.enabled === true);
  const allowed = texts(settings.allowFrom).map(phoneDigits);
  if (allowed.length === 0) plan.noteOpenDoor("whatsapp");
  const contacts = routes.flatMap(({ contact }) => (contact ? phoneDigits(contact) : []));
  for (const number of new Set(allowed.length > 0 ? allowed : contacts)) {
    const theirs = routes.find(({ contact = "" }) => phoneDigits(contact) === number)?.agent ?? agent;
    plan.addUser("whatsapp", number, { agents: theirs ? [theirs] : [] });
  }
  addPairing(plan, resolvePath(plan.folder, text(settings.sessionDir) ?? ".agentx/whatsapp-sessions"));
}

function addGitLab(plan: Plan, settings: Data): void {
  const value = {
    enabled: false,
    host: text(settings.host),
    token: secretOf(settings.token),
    webhookSecret: secretOf(settings.webhookSecret) ?? secret(newSecret()),
    routes: list(settings.routes).map((one) => ({
      project: at(one, "project"),
      agent: agentOf(plan, at(one, "agent")),
    })),
    agentMappings: list(settings.agentMappings)
      .map(object)
      .map(({ agentId, gitlabUsernames, keywords }) => ({
        agentId: agentOf(plan, agentId),
        gitlabUsernames,
        keywords,
      })),
  };
  plan.set("channels.gitlab", value, settings.enabled === true);
  plan.tighten(
    "Anyone on GitLab could call an agent. Now only listed users can, and the webhook needs its secret.",
    "Add them with `trunkline user add`, and point the webhook here with the secret from .env.",
  );
}

/** There, a private article is one agent's, which here is one shared with that agent alone. */
function addWiki(plan: Plan): void {
  const root = join(plan.folder, ".agentx/wiki");
  const shelf = join(folderOf(plan.destination.home.knowledge, EVERYONE), "wiki/agentx");
  const articles = [...filesBelow(root)].filter((file) => !/^(raw\/|_)/.test(file));
  const copies = articles.map((file) => {
    const { fields, body } = parseMarkdown(readTextFile(join(root, file)) ?? "");
    const access = textField(fields, "access").toLowerCase();
    const others = access === "shared" ? [...listField(fields, "shared_with"), ...listField(fields, "sharedWith")] : [];
    const agents = [textField(fields, "owner"), ...others].flatMap((name) => agentOf(plan, name) ?? []);
    const readers = access === "public" ? { access } : { access: "shared", agents };
    return { to: join(shelf, file), text: formatMarkdown({ ...fields, ...readers }, body) };
  });
  plan.files.push({ what: "the wiki", copies });
}

export function readAgentX(plan: Plan): void {
  const variables = { ...process.env, ...readEnv(plan.folder) };
  const written = object(readData(join(plan.folder, "agentx.json")));
  // Prompts keep their variables, so that no secret lands in the config.
  const config = object(expandVariables(written, variables).value);
  const agents = entries(config.agents).flatMap(([name, agent]) => {
    const systemPrompt = at(written, "agents", name, "systemPrompt");
    return plan.attempt(`The agent ${name}`, () => addAgent(plan, config, name, { ...agent, systemPrompt })) ?? [];
  });
  if (agents[0]) plan.setDefaultAgent(agents[0]);

  for (const [channel, settings] of entries(config.channels)) {
    plan.attempt(`The channel ${channel}`, () => {
      if (channel === "telegram") addBots(plan, channel, settings, entries(settings.accounts));
      else if (channel === "discord") addBots(plan, channel, settings, [["main", settings]]);
      else if (channel === "whatsapp") addWhatsApp(plan, settings);
      else if (channel === "gitlab") addGitLab(plan, settings);
      else throw new Error("It is not one that can be imported.");
    });
  }
  for (const [name, { schedule, timezone = "UTC", agent, model, timeout, enabled }] of entries(config.crons)) {
    const prompt = at(written, "crons", name, "prompt");
    const job = { schedule, timezone, agent: agentOf(plan, agent), prompt, model, timeout: positive(timeout) };
    plan.addActive("crons", name, job, enabled !== false);
  }
  for (const peer of list(at(config, "mesh", "peers"))) {
    const why = "Each side needs a token from the other. Run `trunkline mesh add` once that machine has moved too.";
    plan.leave(`The mesh peer ${text(at(peer, "name"))}`, why);
  }
  plan.attempt("The wiki", () => addWiki(plan));
  plan.tighten("HTTP and webhooks now need a token or a signature.", 'Add each sender under "webhooks".');
  plan.leave("Past conversations and the wiki's raw entries", "They do not say who may read them.");
}
