import { createHash } from "node:crypto";
import { join } from "node:path";
import { type Connection, RuntimeFailure } from "../../core/runtime.ts";
import type { RuntimeModule, RuntimeServices } from "../adapter.ts";
import { customCli, DEVIN } from "../clis.ts";
import { privateFolder, spawnCli, writePrivate } from "../driver/launch.ts";
import { WAITING_RULE } from "../long-calls.ts";
import { AcpConnection } from "./connection.ts";
import { HookServer } from "./hooks.ts";
import type { Profile, Setting } from "./profile.ts";
import { copilot } from "./profiles/copilot.ts";
import { gemini } from "./profiles/gemini.ts";
import { opencode } from "./profiles/opencode.ts";

/** An agent of which we know only what the protocol promises, and that lets it run a tool without asking. */
function plain(cli: Profile["cli"], args: string[] = []): Profile {
  const traits = { prewarm: true, gatesReads: false, actsUnasked: true, readsFiles: [] };
  return { cli, traits, prepare: () => ({ args }) };
}

const PROFILES = [gemini, opencode, copilot, plain(DEVIN, ["acp"])];

async function open(
  profile: Profile,
  { supervisor, scratchFolder, log }: RuntimeServices,
  setting: Setting,
  resumeToken?: string,
): Promise<Connection> {
  const { launch } = setting;
  if (launch.provider && !profile.takesProvider) {
    const remedy = 'remove the agent\'s "provider", or use the "api" runtime';
    throw new RuntimeFailure("rejected", `${profile.cli.title} cannot use a provider: ${remedy}.`);
  }
  const prompt = profile.toolWaitSeconds ? `${launch.systemPrompt}\n\n${WAITING_RULE}` : launch.systemPrompt;
  const promptId = createHash("sha256").update(prompt).digest("hex").slice(0, 16);
  const folder = privateFolder(scratchFolder);
  const hooks = new HookServer();
  const cleanUp = () => {
    hooks.close();
    folder.remove();
  };
  try {
    const start = await profile.prepare({
      ...setting,
      write: folder.write,
      writePrompt: (name) => writePrivate(join(scratchFolder, `prompt-${promptId}-${name}`, name), prompt),
      openHooks: () => hooks.open(),
    });
    const connection = new AcpConnection(profile, await spawnCli(supervisor, profile.cli, launch, start), setting, log);
    hooks.onMessage = (message) => connection.onHook(message);
    connection.gone.then(cleanUp).catch((error) => log.warn({ err: error }, "Could not clean up after an ACP agent"));
    await connection.initialize(start, resumeToken);
    return connection;
  } catch (error) {
    cleanUp();
    throw error;
  }
}

/** Any agent that speaks the Agent Client Protocol. A name without a profile is one that the config defines. */
export function acpRuntime(name: string): RuntimeModule {
  const profile = PROFILES.find(({ cli }) => cli.id === name) ?? plain(customCli(name));
  return {
    createRuntime: (services) => ({
      traits: profile.traits,
      terminal: profile.terminal?.(services.supervisor),
      open: (launch, tools, resumeToken) => open(profile, services, { launch, tools }, resumeToken),
    }),
  };
}
