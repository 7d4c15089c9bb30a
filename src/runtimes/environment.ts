import { delimiter, isAbsolute } from "node:path";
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

/** An agent's values for these may name a folder in its workspace, such as `.venv/bin`. */
export const CHOOSES_CODE = /^(PATH|BASH_ENV|(DY)?LD_\w+)$/;

/** A sandboxed agent's environment, for a program that runs outside its sandbox. */
export function outsideEnvironment(env: Record<string, string>) {
  const PATH = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter);
  return { ...Object.fromEntries(Object.entries(env).filter(([name]) => !CHOOSES_CODE.test(name))), PATH };
}
