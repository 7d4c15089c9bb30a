import { existsSync } from "node:fs";
import { systemCode } from "../../core/errors.ts";
import {
  GATEWAY_SERVER_NAME,
  type GatewayTools,
  type Launch,
  type McpServer,
  RuntimeFailure,
} from "../../core/runtime.ts";
import type { Child, Supervisor } from "../process/supervisor.ts";
import type { CliIdentity } from "./failures.ts";

/** Longer than anyone is given to approve a call or to answer a question. */
export const PATIENCE_SECONDS = 24 * 3600;

/** The agent's own MCP servers, and the gateway's. They hold tokens: keep them out of the arguments. */
export function mcpServersOf(launch: Launch, tools: GatewayTools): Record<string, McpServer> {
  if (GATEWAY_SERVER_NAME in launch.mcpServers) {
    throw new RuntimeFailure(
      "rejected",
      `The MCP server name "${GATEWAY_SERVER_NAME}" is the gateway's own: rename it in the agent's "mcpServers".`,
    );
  }
  const gateway = { url: tools.url, headers: { Authorization: `Bearer ${tools.token}` } };
  return { ...launch.mcpServers, [GATEWAY_SERVER_NAME]: gateway };
}

/** `args` follow the config's own. Rejects with a `RuntimeFailure`. */
export async function spawnCli(
  supervisor: Supervisor,
  cli: Omit<CliIdentity, "signIn">,
  launch: Launch,
  args: string[],
  env = launch.env,
  ports: number[] = [],
): Promise<Child> {
  const command = launch.command ?? cli.id;
  try {
    return await supervisor.spawn({ command, args: [...launch.args, ...args], cwd: launch.workspace, env, ports });
  } catch (cause) {
    // A missing folder gives the same error code as a missing program.
    if (!existsSync(launch.workspace)) {
      const message = 'The agent\'s workspace folder does not exist: create it, or correct "workspace" in the config.';
      throw new RuntimeFailure("rejected", message, { cause });
    }
    if (systemCode(cause) === "ENOENT" || systemCode(cause) === "EACCES") {
      const remedy = `run \`${cli.install}\`, or set \`runtimes.${cli.id}.command\` to where it is`;
      throw new RuntimeFailure("not-installed", `${cli.title} is not installed: ${remedy}.`, { cause });
    }
    const message = `${cli.title} could not be started: check that the machine has memory to spare.`;
    throw new RuntimeFailure("crash", message, { cause });
  }
}
