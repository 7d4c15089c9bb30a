import { join } from "node:path";
import { resolvePath } from "../../config/config.ts";
import { expandVariables } from "../../config/expand.ts";
import { readTextFile } from "../../core/files.ts";
import { formatMarkdown, listField, parseMarkdown, textField } from "../../core/front-matter.ts";
import { EVERYONE, folderOf } from "../../knowledge/layout.ts";
import { filesBelow } from "../../knowledge/shelves.ts";
import { workspaceRules } from "../permissions.ts";
import type { Plan } from "../plan.ts";
import { at, type Data, entries, list, lookUp, object, positive, readData, readEnv, text, texts } from "../read.ts";
import { placeWorkspace } from "../workspace.ts";
import { addChannels, secretOf } from "./channels.ts";

const PROVIDERS: Record<string, Data> = {
  claude: { api: "anthropic" },
  openai: { api: "openai" },
  ollama: { api: "openai", baseUrl: "http://127.0.0.1:11434/v1" },
};
const RUNTIMES: Record<string, string> = { "codex-cli": "codex", orchestrator: "api" };
const USUAL_HEARTBEAT = "Look for anything that needs attention, and report it.";

function addProvider(plan: Plan, config: Data, name: string): string {
  const key = plan.key("providers", name);
  const { apiKey, baseUrl } = object(at(config, "providers", name));
  const known = lookUp(PROVIDERS, name);
  if (!known && !baseUrl) throw new Error(`Its provider ${name} has no baseUrl.`);
  plan.set(`providers.${key}`, { ...known, ...(baseUrl ? { baseUrl } : {}), apiKey: secretOf(apiKey) });
  return key;
}

function addAgent(plan: Plan, config: Data, name: string, agent: Data): string {
  const id = plan.agent(name);
  const path = resolvePath(plan.folder, text(agent.workspace) ?? join("agents", name));
  const tier = text(agent.tier) ?? "claude-code";
  const isCli = tier === "claude-code" || tier === "codex-cli";
  const provider = isCli ? undefined : addProvider(plan, config, text(agent.provider) ?? "claude");
  const usualModel = at(config, "providers", text(agent.provider) ?? "claude", "defaultModel");
  plan.set(`agents.${id}`, {
    name: text(agent.name),
    description: text(agent.systemPrompt),
    workspace: placeWorkspace(plan, id, path),
    runtime: lookUp(RUNTIMES, tier) ?? "claude",
    provider,
    model: text(agent.model, tier === "codex-cli" ? undefined : usualModel),
    mentions: texts(agent.mentions),
    maxConcurrent: positive(agent.maxConcurrent),
    mode: agent.permissionMode === "plan" ? "restricted" : "ask",
    allow: workspaceRules(plan, id, path),
  });
  if (!isCli || agent.permissionMode === "bypassPermissions") plan.noteBypass(id);
  if (entries(agent.mcp).length > 0) {
    plan.leave(`The MCP servers of ${id}`, `They may hold secrets. Add them to agents.${id}.mcpServers.`);
  }
  return id;
}

/** Prompts come from the file as it is `written`, and keep their variables, so that no secret lands in the config. */
function addJobs(plan: Plan, written: Data, config: Data): void {
  for (const [name, { schedule, timezone = "UTC", agent, model, timeout, enabled, notify }] of entries(config.crons)) {
    const chat = text(at(notify, "chatId"));
    const job = {
      prompt: at(written, "crons", name, "prompt"),
      schedule,
      timezone,
      agent: plan.agentIfNamed(agent),
      model,
      timeout: positive(timeout),
      deliver: chat && `${text(at(notify, "channel"))}:${chat}`,
    };
    plan.addActive("crons", name, job, enabled !== false);
  }
  for (const [name, agent] of entries(written.agents)) {
    const { enabled, intervalMinutes = 30, prompt = USUAL_HEARTBEAT } = object(agent.heartbeat);
    const job = {
      prompt,
      schedule: `every ${text(intervalMinutes)} minutes`,
      agent: plan.agent(name),
      heartbeat: true,
    };
    if (enabled === true) plan.addActive("crons", `${name}-heartbeat`, job, true);
  }
}

/** There, a private article is one agent's, which here is one shared with that agent alone. */
function addWiki(plan: Plan): void {
  const root = join(plan.folder, ".agentx/wiki");
  const shelf = join(folderOf(plan.destination.home.knowledge, EVERYONE), "wiki/agentx");
  // Names that begin with _ are indexes and old versions, at the top and in each agent's own wiki.
  const articles = [...filesBelow(root)].filter((file) => !/(^|\/)(raw\/|_)/.test(file));
  const copies = articles.map((file) => {
    const { fields, body } = parseMarkdown(readTextFile(join(root, file)) ?? "");
    const access = textField(fields, "access").toLowerCase();
    const others = access === "shared" ? [...listField(fields, "shared_with"), ...listField(fields, "sharedWith")] : [];
    const agents = [textField(fields, "owner"), ...others].flatMap((name) => plan.agentIfNamed(name) ?? []);
    const readers = access === "public" ? { access } : { access: "shared", agents };
    return { to: join(shelf, file), text: formatMarkdown({ ...fields, ...readers }, body) };
  });
  plan.files.push({ what: "the wiki", copies });
}

export function readAgentX(plan: Plan): void {
  const variables = { ...process.env, ...readEnv(plan.folder) };
  const written = object(
    readData(join(plan.folder, "agentx.json")) ?? readData(join(plan.folder, ".agentx/config.json")),
  );
  const config = object(expandVariables(written, variables).value);
  const agents = entries(config.agents).flatMap(([name, agent]) => {
    const systemPrompt = at(written, "agents", name, "systemPrompt");
    return plan.attempt(`The agent ${name}`, () => addAgent(plan, config, name, { ...agent, systemPrompt })) ?? [];
  });
  const defaultAgent = plan.agentIfNamed(at(config, "node", "defaultAgent")) ?? agents[0];
  if (!defaultAgent) throw new Error("agentx.json has no agent that can be used.");
  plan.setDefaultAgent(defaultAgent);
  addChannels(plan, config.channels);
  addJobs(plan, written, config);
  for (const key of ["services", "workflows", "webhooks", "business", "boards", "plugins"]) {
    if (Object.keys(config[key] ?? {}).length > 0)
      plan.leave(`The settings under "${key}"`, "They are particular to AgentX.");
  }
  for (const peer of list(at(config, "mesh", "peers"))) {
    const why = "Each side needs a token from the other. Run `trunkline mesh add` once that machine has moved too.";
    plan.leave(`The mesh peer ${text(at(peer, "name"))}`, why);
  }
  plan.attempt("The wiki", () => addWiki(plan));
  plan.tighten("HTTP and webhooks now need a token or a signature.", 'Add each sender under "webhooks".');
  plan.leave("Past conversations and the wiki's raw entries", "They do not say who may read them.");
}
