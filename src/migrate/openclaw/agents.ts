import { existsSync } from "node:fs";
import { join } from "node:path";
import { LOCAL_OWNER } from "../../access/users.ts";
import { resolvePath } from "../../config/config.ts";
import { readTextFile } from "../../core/files.ts";
import { shelfOf } from "../../knowledge/shelves.ts";
import { privateScope } from "../../sessions/scope.ts";
import { commandRule, noteDroppedRules } from "../permissions.ts";
import { at, type Data, entries, list, lookUp, object, objects, positive, readData, text, texts } from "../read.ts";
import { copiesOf, copyWorkspace } from "../workspace.ts";
import { jsonIn, type OpenClaw, secretOf } from "./state.ts";

const PERSONA_FILES = ["CLAUDE.md", "IDENTITY.md", "SOUL.md", "USER.md", "TOOLS.md"];
const NOT_COPIED = /^((CLAUDE|IDENTITY|SOUL|USER|TOOLS|MEMORY|BOOTSTRAP|HEARTBEAT)\.md|\.openclaw)$/;
const CLIS: Record<string, string> = {
  "claude-cli": "claude",
  codex: "codex",
  "codex-cli": "codex",
  "openai-codex": "codex",
  "google-gemini-cli": "gemini",
  "github-copilot": "copilot",
};
const APIS: Record<string, { api: string; baseUrl?: string; cli?: string }> = {
  anthropic: { api: "anthropic", cli: "claude" },
  openai: { api: "openai", cli: "codex" },
  openrouter: { api: "openai", baseUrl: "https://openrouter.ai/api/v1" },
};

export interface SourceAgent {
  name: string;
  id: string;
  /** Its own, over the defaults. */
  settings: Data;
  workspace: string;
}

function savedKey({ plan, rows, variables }: OpenClaw, agent: string, provider: string): unknown {
  const shared = rows.config_machine_state?.find((row) => row.state_key === "authProfiles.store");
  const stores = [readData(join(plan.folder, "agents", agent, "agent/auth-profiles.json")), jsonIn(shared?.value_json)];
  const profiles = stores.flatMap((store) => entries(at(store, "profiles")).map(([, profile]) => profile));
  const profile = profiles.find((one) => one.provider === provider && one.type === "api_key");
  return profile?.key ?? profile?.keyRef ?? variables[`${provider.toUpperCase()}_API_KEY`];
}

function runtimeOf(state: OpenClaw, { name, id, settings }: SourceAgent): Data {
  const { plan, config } = state;
  const reference = text(settings.model, at(settings.model, "primary"));
  if (!reference) throw new Error("None is named, so it runs on `claude`.");
  const [provider = "", ...rest] = reference.split("/");
  const model = rest.join("/");
  const cli = lookUp(CLIS, text(at(settings.models, reference, "agentRuntime", "id"))) ?? lookUp(CLIS, provider);
  if (cli) return { runtime: cli, model };

  const custom = object(at(config, "models", "providers", provider));
  const known = lookUp(APIS, provider);
  const apiKey = secretOf(state, custom.apiKey ?? savedKey(state, name, provider));
  const url = text(custom.baseUrl);
  if (!url && !apiKey && known?.cli) {
    plan.leave(
      `The ${provider} sign-in of ${id}`,
      `No API key was found, so it runs on \`${known.cli}\`. Sign in there.`,
    );
    return { runtime: known.cli, model };
  }
  const protocol = text(custom.api, known?.api, url && "openai") ?? "";
  if (!/^(anthropic|openai|ollama)/.test(protocol))
    throw new Error(`${reference} has no equal here. Choose a runtime.`);
  const api = protocol.startsWith("anthropic") ? "anthropic" : "openai";
  const baseUrl = protocol.startsWith("openai") ? url : url?.replace(/(\/v1)?\/?$/, "/v1");
  const key = plan.key("providers", provider);
  plan.set(`providers.${key}`, { api, baseUrl: baseUrl ?? known?.baseUrl, apiKey });
  return { runtime: "api", provider: key, model };
}

function rulesOf({ plan, rows }: OpenClaw, { name, id }: SourceAgent): string[] {
  const row = rows.exec_approvals_config?.[0];
  const approvals = row ? jsonIn(row.raw_json) : readData(join(plan.folder, "exec-approvals.json"));
  const allowed = ["*", name].flatMap((key) => list(at(approvals, "agents", key, "allowlist")));
  const rules = allowed.map((entry) => {
    const pattern = text(entry, at(entry, "pattern")) ?? "";
    const program = pattern.replace(/^(\/usr|\/usr\/local|\/opt\/homebrew)?\/bin\//, "");
    return { pattern, rule: at(entry, "argPattern") ? undefined : commandRule(program) };
  });
  const dropped = rules.filter(({ rule }) => !rule).map(({ pattern }) => pattern);
  noteDroppedRules(plan, id, dropped);
  return rules.flatMap(({ rule }) => rule ?? []);
}

function hadLimitedTools(tools: unknown): boolean {
  const { profile, allow, deny, exec } = object(tools);
  const isListed = texts(deny).length > 0 || texts(allow).some((tool) => tool !== "*");
  const deniesCommands = at(exec, "security") === "deny" || at(exec, "mode") === "deny";
  return isListed || deniesCommands || profile === "minimal" || profile === "messaging";
}

function addWorkspace({ plan, config }: OpenClaw, { name, id, workspace }: SourceAgent): void {
  const persona = PERSONA_FILES.flatMap((file) => readTextFile(join(workspace, file))?.trim() || []).join("\n\n");
  const skillFolders = [
    "~/.agents/skills",
    "skills",
    `agents/${name}/agent/workshop-skills`,
    ...texts(at(config, "skills", "load", "extraDirs")),
  ].map((folder) => resolvePath(plan.folder, folder));
  const after = (to: string) => {
    const names = new Set<string>();
    const isOwn = (skill: string) =>
      ["skills", ".agents/skills"].some((own) => existsSync(join(workspace, own, skill)));
    const isFirst = (skill: string) => !isOwn(skill) && names.size < names.add(skill).size;
    const isOn = (skill: string) => at(config, "skills", "entries", skill, "enabled") !== false;
    return skillFolders.flatMap((from) => copiesOf(from, join(to, "skills"), (skill) => isOn(skill) && isFirst(skill)));
  };
  copyWorkspace(plan, id, workspace, {
    skip: NOT_COPIED,
    before: persona ? { "CLAUDE.md": `${persona}\n` } : {},
    after,
  });
  // OpenClaw reads this file only in its owner's private chat, while here a workspace is open to all of its users.
  const { root } = shelfOf(plan.destination.home.knowledge, "brain", privateScope(LOCAL_OWNER.id));
  const memory = { from: join(workspace, "MEMORY.md"), to: join(root, `memory-of-${id}.md`) };
  if (!existsSync(memory.from)) return;
  plan.files.push({ what: `the memory of ${id}`, copies: [memory] });
  plan.tighten(
    `The MEMORY.md of ${id} is now a note that only owners can recall.`,
    "Copy what all may know to memory.md.",
  );
}

function addAgent(state: OpenClaw, agent: SourceAgent): void {
  const { plan, config } = state;
  const { id, settings } = agent;
  const isLimited = hadLimitedTools(config.tools) || hadLimitedTools(settings.tools);
  plan.set(`agents.${id}`, {
    name: text(at(settings.identity, "name"), settings.name),
    ...plan.attempt(`The model of ${id}`, () => runtimeOf(state, agent)),
    mode: plan.modeOf(id, isLimited),
    sandbox: (text(at(settings.sandbox, "mode")) ?? "off") === "off" ? undefined : true,
    allow: plan.attempt(`The rules of ${id}`, () => rulesOf(state, agent)),
    timezone: text(settings.userTimezone),
    maxConcurrent: positive(settings.maxConcurrent),
  });
  if (!isLimited) plan.noteBypass(id);
  plan.attempt(`The workspace of ${id}`, () => addWorkspace(state, agent));
}

/** The default agent comes first. */
export function addAgents(state: OpenClaw): SourceAgent[] {
  const { plan, config } = state;
  const defaults = object(at(config, "agents", "defaults"));
  const older = objects(at(config, "agents", "list")).map((one): [string, Data] => [text(one.id) ?? "main", one]);
  const named = [entries(at(config, "agents", "entries")), older].find((found) => found.length > 0) ?? [["main", {}]];
  const isDefault = ([name, own]: [string, Data]) =>
    own.default === true || name === at(defaults.systemAgent, "agentId");
  const agents = [...named.filter(isDefault), ...named.filter((one) => !isDefault(one))].map(([name, own], index) => {
    const usual = index === 0 ? (text(defaults.workspace) ?? "workspace") : `workspace-${name}`;
    const workspace = resolvePath(plan.folder, text(own.workspace) ?? usual);
    const merged = (key: string) => [key, { ...object(defaults[key]), ...object(own[key]) }];
    const nested = ["sandbox", "heartbeat", "models"].map(merged);
    return { name, id: plan.agent(name), settings: { ...defaults, ...own, ...Object.fromEntries(nested) }, workspace };
  });
  for (const agent of agents) addAgent(state, agent);
  return agents;
}
