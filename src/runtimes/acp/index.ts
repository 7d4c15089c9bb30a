import { createHash } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readTextFile } from "../../core/files.ts";
import { newId } from "../../core/ids.ts";
import { type Connection, RuntimeFailure } from "../../core/runtime.ts";
import type { RuntimeModule, RuntimeServices } from "../adapter.ts";
import { AcpConnection } from "./connection.ts";
import { spawnFailure } from "./failures.ts";
import { HookServer } from "./hooks.ts";
import type { Profile, Setting } from "./profile.ts";
import { copilot } from "./profiles/copilot.ts";
import { gemini } from "./profiles/gemini.ts";
import { opencode } from "./profiles/opencode.ts";
import { custom, devin } from "./profiles/plain.ts";
import { createTerminal } from "./terminal.ts";

const PROFILES = new Map(Object.entries({ gemini, opencode, copilot, devin }));

function put(path: string, content: string | object): string {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Another process may be reading a shared file.
  if (readTextFile(path) !== text) writeFileSync(path, text, { mode: 0o600 });
  return path;
}

async function open(
  profile: Profile,
  { supervisor, scratchFolder, log }: RuntimeServices,
  setting: Setting,
  resumeToken?: string,
): Promise<Connection> {
  const { launch } = setting;
  if (launch.provider && !profile.takesProvider) {
    const message = `${profile.title} cannot use a provider: remove the agent's "provider", or use the "api" runtime.`;
    throw new RuntimeFailure("rejected", message);
  }
  const folder = join(scratchFolder, newId("acp"));
  const promptId = createHash("sha256").update(launch.systemPrompt).digest("hex").slice(0, 16);
  const hooks = new HookServer();
  const ports: number[] = [];
  const cleanUp = () => {
    hooks.close();
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const start = await profile.prepare({
      ...setting,
      write: (name, content) => put(join(folder, name), content),
      writePrompt: (name) => put(join(scratchFolder, `prompt-${promptId}-${name}`, name), launch.systemPrompt),
      async openHooks() {
        const opened = await hooks.open();
        ports.push(opened.port);
        return opened;
      },
    });
    const variables = Object.entries({ ...launch.env, ...start.env }).filter(([, value]) => value !== undefined);
    const request = {
      command: launch.command ?? profile.command ?? profile.title,
      args: [...launch.args, ...start.args],
      cwd: launch.workspace,
      env: Object.fromEntries(variables) as Record<string, string>,
      ports,
    };
    const child = await supervisor.spawn(request).catch((cause) => {
      throw spawnFailure(cause, profile, launch);
    });
    const connection = new AcpConnection({ child, profile, setting, start, log });
    hooks.onMessage = (message) => connection.onHook(message);
    connection.gone.then(cleanUp).catch((error) => log.warn({ err: error }, "Could not clean up after an ACP agent"));
    await connection.initialize(resumeToken);
    return connection;
  } catch (error) {
    cleanUp();
    throw error;
  }
}

/** Any agent that speaks the Agent Client Protocol. A name without a profile is one that the config defines. */
export function acpRuntime(name: string): RuntimeModule {
  const profile = PROFILES.get(name) ?? custom(name);
  return {
    createRuntime: (services) => ({
      traits: profile.traits,
      terminal: profile.terminal && createTerminal(profile, profile.terminal, services.supervisor),
      open: (launch, tools, resumeToken) => open(profile, services, { launch, tools }, resumeToken),
    }),
  };
}
