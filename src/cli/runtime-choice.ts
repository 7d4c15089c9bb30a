import { type ConfigChange, unusedName } from "../config/edit.ts";
import { locateHome } from "../config/home.ts";
import { keepSecret } from "../config/save-secret.ts";
import { UserError } from "../core/errors.ts";
import { catalog } from "../runtimes/catalog.ts";
import { isInstalled, isSignedIn } from "../runtimes/detect.ts";
import { readConfig } from "./config-file.ts";
import { answer } from "./prompts.ts";

export type RuntimeOptions = Partial<Record<"runtime" | "model" | "provider" | "baseUrl" | "apiKey", string>>;

/** Each CLI with its state on this machine, the usable ones first. */
export function surveyClis(): { value: string; label: string; hint: string }[] {
  const { runtimes } = readConfig();
  const found = Object.entries(catalog).flatMap(([value, { title: label, cli }]) => {
    if (!cli) return [];
    if (!isInstalled(runtimes[value]?.command ?? cli.command)) {
      return { value, label, rank: 2, hint: cli.install ? `not installed: ${cli.install}` : "not installed" };
    }
    if (isSignedIn(cli)) return { value, label, rank: 0, hint: "signed in" };
    const key = cli.keyVariables.find((name) => runtimes[value]?.env[name]);
    return key
      ? { value, label, rank: 0, hint: `uses ${key}` }
      : { value, label, rank: 1, hint: `signed out: run ${cli.command}` };
  });
  return found.sort((a, b) => a.rank - b.rank);
}

function hostnameOf(address: string): string {
  const hostname = URL.parse(address)?.hostname;
  if (!hostname) throw new UserError("invalid", `"${address}" is not an address. Begin it with https://.`);
  return hostname;
}

async function chooseProvider(options: RuntimeOptions): Promise<{ provider: string; changes: ConfigChange[] }> {
  const known = Object.keys(readConfig().providers);
  const existing = options.baseUrl ? undefined : (options.provider ?? known[0]);
  if (existing) return { provider: existing, changes: [] };

  const message = "The API's address, such as https://api.anthropic.com/v1 or http://127.0.0.1:11434/v1 for Ollama:";
  const baseUrl = await answer(options.baseUrl, "--base-url", message, { check: hostnameOf });
  const key = await answer(options.apiKey, "--api-key", "Its API key, if it needs one:", {
    fallback: "",
    secret: true,
  });
  const api = hostnameOf(baseUrl).endsWith("anthropic.com") ? "anthropic" : "openai";
  const provider = unusedName(options.provider ?? api, (name) => known.includes(name));
  const apiKey = key ? keepSecret(locateHome(), [provider, "apiKey"], key) : undefined;
  return { provider, changes: [{ path: ["providers", provider], value: { api, baseUrl, apiKey } }] };
}

/** The agent's own keys, and what else the config needs for them. */
export async function chooseRuntime(options: RuntimeOptions) {
  const config = readConfig();
  const choices = [
    ...surveyClis(),
    { value: "api", label: "A model API", hint: "Anthropic, OpenAI, Ollama and others" },
    // In the label, since a hint is shown only beside the choice that is selected.
  ].map(({ value, label, hint }) => ({ value, label: `${label} (${hint})` }));
  const usual = config.agents.get(config.defaultAgent);
  const given = options.runtime ?? (options.baseUrl && "api");
  const runtime = await answer(given, "--runtime", "What should do the thinking?", {
    choices,
    fallback: usual?.runtime,
  });
  if (runtime !== "api") return { keys: { runtime, model: options.model, provider: options.provider }, changes: [] };
  const { provider, changes } = await chooseProvider(options);
  const fallback = usual?.provider === provider ? usual.model : undefined;
  const model = await answer(options.model, "--model", "Which model?", { fallback });
  return { keys: { runtime, provider, model }, changes };
}
