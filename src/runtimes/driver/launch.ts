import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { systemCode } from "../../core/errors.ts";
import { readTextFile } from "../../core/files.ts";
import { newId } from "../../core/ids.ts";
import {
  GATEWAY_SERVER_NAME,
  type GatewayTools,
  type Launch,
  type McpServer,
  type Provider,
  RuntimeFailure,
  type TerminalCommand,
} from "../../core/runtime.ts";
import type { CliFacts } from "../clis.ts";
import type { Child, Supervisor } from "../process/supervisor.ts";

/** Longer than anyone is given to approve a call or to answer a question. */
export const PATIENCE_SECONDS = 24 * 3600;

const VENDOR_URLS = { anthropic: "https://api.anthropic.com/v1", openai: "https://api.openai.com/v1" };

/** What an adapter adds to a launch. */
export interface Start {
  /** They follow the config's own. Join a flag to its value by "=", so that no value can become a flag. */
  args: string[];
  /** Laid over the launch's own. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Loopback ports on which the CLI calls back. */
  ports?: number[];
}

/** Writes one of a process's private files, and gives its path. */
export type Write = (name: string, content: string | object) => string;

export const homeOf = ({ env }: Launch) => env.HOME ?? homedir();

export const baseUrlOf = ({ api, baseUrl }: Provider) => baseUrl ?? VENDOR_URLS[api];

/** For CLIs that use the vendors' own clients, of which Anthropic's adds the version by itself. */
export function clientUrlOf(provider: Provider): string {
  return provider.api === "anthropic" ? baseUrlOf(provider).replace(/(\/v1)?\/*$/, "") : baseUrlOf(provider);
}

export function requireApi({ title }: CliFacts, provider: Provider, api: Provider["api"]): void {
  if (provider.api === api) return;
  const message = `${title} needs a provider whose "api" is "${api}": change the provider, or use the "api" runtime.`;
  throw new RuntimeFailure("rejected", message);
}

export function requireModel({ title }: CliFacts, { model }: Launch): string {
  if (model) return model;
  throw new RuntimeFailure("rejected", `${title} needs a model for its provider: set the agent's "model".`);
}

export function mapValues<From, To>(record: Record<string, From>, change: (value: From, name: string) => To) {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}

/** The agent's own MCP servers, and the gateway's. They hold tokens: keep them out of the arguments. */
export function mcpServersOf(launch: Launch, tools: GatewayTools, headers = {}): Record<string, McpServer> {
  // CLIs join a server's name to its tools' names, so a longer one could pass for the gateway too.
  const clash = Object.keys(launch.mcpServers).find((name) => name.startsWith(GATEWAY_SERVER_NAME));
  if (clash) {
    const message = `The MCP server name "${clash}" is too like the gateway's own: rename it in the agent's "mcpServers".`;
    throw new RuntimeFailure("rejected", message);
  }
  const gateway = { url: tools.url, headers: { ...headers, Authorization: `Bearer ${tools.token}` } };
  return { ...launch.mcpServers, [GATEWAY_SERVER_NAME]: gateway };
}

/** Writes a file that only this user can read, and gives its path. An object is written as JSON. */
export function writePrivate(path: string, content: string | object): string {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Another process may be reading a shared file.
  if (readTextFile(path) !== text) writeFileSync(path, text, { mode: 0o600 });
  return path;
}

/** For what one process must be handed, since anyone can read its arguments. Remove it before an agent can look. */
export function privateFolder(scratchFolder: string): { write: Write; remove(): void } {
  const folder = join(scratchFolder, newId("cli"));
  return {
    write: (name, content) => writePrivate(join(folder, name), content),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export function commandFor(cli: CliFacts, launch: Launch, { args, env }: Start): TerminalCommand {
  const variables = Object.entries({ ...launch.env, ...env }).filter(([, value]) => value !== undefined);
  return {
    command: launch.command ?? cli.command,
    args: [...launch.args, ...args],
    env: Object.fromEntries(variables) as Record<string, string>,
  };
}

/** Rejects with a `RuntimeFailure`. */
export async function spawnCli(supervisor: Supervisor, cli: CliFacts, launch: Launch, start: Start): Promise<Child> {
  try {
    return await supervisor.spawn({ ...commandFor(cli, launch, start), cwd: launch.workspace, ports: start.ports });
  } catch (cause) {
    // A missing folder gives the same error code as a missing program.
    if (!existsSync(launch.workspace)) {
      const message = 'The agent\'s workspace folder does not exist: create it, or correct "workspace" in the config.';
      throw new RuntimeFailure("rejected", message, { cause });
    }
    if (systemCode(cause) === "ENOENT" || systemCode(cause) === "EACCES") {
      const install = cli.install ? `run \`${cli.install}\`` : "install it";
      const message = `${cli.title} is not installed: ${install}, or set \`runtimes.${cli.id}.command\` to where it is.`;
      throw new RuntimeFailure("not-installed", message, { cause });
    }
    const message = `${cli.title} could not be started: check that the machine has memory and disk space to spare.`;
    throw new RuntimeFailure("crash", message, { cause });
  }
}
