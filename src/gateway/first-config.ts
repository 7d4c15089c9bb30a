import { existsSync } from "node:fs";
import type { Config } from "../config/config.ts";
import type { Home } from "../config/home.ts";
import { SECRET_NAME } from "../config/secrets.ts";
import { readVariables } from "../config/variables.ts";
import { writeFileAtomically } from "../core/files.ts";
import { catalog } from "../runtimes/catalog.ts";
import { isInstalled, isSignedIn } from "../runtimes/detect.ts";

const HEADER = `// Trunkline's settings. A saved change applies at once; \`trunkline config check\` finds mistakes.
// Keep secrets in .env beside this file, and refer to them as \${NAME}.
`;

const MODEL_APIS = [
  { api: "anthropic", key: "ANTHROPIC_API_KEY", baseUrl: "ANTHROPIC_BASE_URL", model: "claude-sonnet-5" },
  { api: "openai", key: "OPENAI_API_KEY", baseUrl: "OPENAI_BASE_URL", model: "gpt-5" },
];

const reference = (name: string) => `\${${name}}`;

/** A CLI gets a key only if it has no login: with one, the key would move a subscription onto metered billing. */
function cliSettings(variables: NodeJS.ProcessEnv) {
  const installed = Object.entries(catalog).flatMap(([id, { cli }]) =>
    cli && isInstalled(cli.command) ? { id, cli } : [],
  );
  const found = installed.map(({ id, cli }) => {
    const signedIn = isSignedIn(cli);
    const keys = signedIn ? [] : cli.keyVariables.filter((name) => variables[name]);
    return {
      id,
      usable: signedIn || keys.length > 0,
      env: Object.fromEntries(keys.map((key) => [key, reference(key)])),
    };
  });
  const best = found.find(({ usable }) => usable) ?? found[0];
  if (!best) return undefined;
  const runtimes = Object.fromEntries(
    found.filter(({ env }) => Object.keys(env).length > 0).map(({ id, env }) => [id, { env }]),
  );
  return { runtimes, agents: { main: { runtime: best.id, mode: "ask" } } };
}

function apiSettings(variables: NodeJS.ProcessEnv) {
  const found = MODEL_APIS.find(({ key }) => variables[key]);
  if (!found) return undefined;
  const { api, key, model } = found;
  const baseUrl = variables[found.baseUrl]?.replace(/(\/v1)?\/?$/, "/v1");
  return {
    providers: { [api]: { api, baseUrl, apiKey: reference(key) } },
    agents: { main: { runtime: "api", provider: api, model, mode: "ask" } },
  };
}

/** Writes a config for what this machine has, unless there is one. Says whether it did. */
export function writeFirstConfig(home: Home): boolean {
  if (existsSync(home.config)) return false;
  const variables = readVariables(home);
  const telegram = { accounts: { main: { token: reference("TELEGRAM_BOT_TOKEN") } } };
  const settings = {
    node: { bind: "127.0.0.1:18800" },
    ...(cliSettings(variables) ?? apiSettings(variables) ?? { agents: { main: { runtime: "claude", mode: "ask" } } }),
    users: {},
    channels: variables.TELEGRAM_BOT_TOKEN ? { telegram } : {},
  };
  writeFileAtomically(home.config, `${HEADER}${JSON.stringify(settings, null, 2)}\n`);
  return true;
}

/** One sentence for each CLI that an agent uses and that shows neither a login nor a key. */
export function signInWarnings({ agents, runtimes }: Config): string[] {
  return Object.entries(catalog).flatMap(([id, { title, cli }]) => {
    const settings = runtimes[id];
    // Another program may sign in in its own way.
    if (!cli || settings?.command) return [];
    const lacksKey = ({ env }: { env: object }) => {
      const names = Object.keys({ ...settings?.env, ...env });
      return !names.some((name) => cli.keyVariables.includes(name) || SECRET_NAME.test(name));
    };
    const isNeeded = [...agents.values()].some(
      (agent) => agent.runtime === id && !agent.workers && !agent.provider && lacksKey(agent),
    );
    if (!isNeeded) return [];
    const [key] = cli.keyVariables;
    if (!isInstalled(cli.command, settings?.env.PATH)) {
      return `Without ${title}, an agent can run on a model API: add one of "providers", and set its "runtime" to "api".`;
    }
    if (isSignedIn(cli)) return [];
    return `${title} seems to be signed out: run \`${cli.command}\` and sign in, or set ${key} in runtimes.${id}.env.`;
  });
}
