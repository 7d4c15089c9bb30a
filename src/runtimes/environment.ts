import { catalog } from "./catalog.ts";

const WITHHELD_NAME = /^TRUNKLINE_|_API_KEY$/;
const KEY_VARIABLES = new Set(Object.values(catalog).flatMap(({ cli }) => cli?.keyVariables ?? []));

/** The gateway's environment without its secrets, and without API keys: a stray one moves a subscription onto metered billing. */
export function childEnvironment(secretVariables: ReadonlySet<string>): Record<string, string> {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    const withheld = WITHHELD_NAME.test(name) || KEY_VARIABLES.has(name) || secretVariables.has(name);
    if (!withheld && value !== undefined) env[name] = value;
  }
  return env;
}
