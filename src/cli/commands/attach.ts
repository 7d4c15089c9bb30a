import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { messageOf, UserError } from "../../core/errors.ts";
import type { TerminalCommand } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { Client } from "../client.ts";
import { callGateway, withGateway } from "../connect.ts";
import { note } from "../output.ts";

const TERMINALS = "/api/v1/terminals";
/** These describe this terminal. The rest of the environment is the agent's, so that the CLI finds the session. */
const TERMINAL_VARIABLE = /^(TERM|COLORTERM|NO_COLOR|TMUX|LANG$|LC_|SSH_|DISPLAY|WAYLAND_|EDITOR|VISUAL)/;

type Lent = { session_id: string; command_file: string };

/** `exited` resolves with the CLI's exit code, or with why it did not start. */
async function openCli(client: Client, session?: string) {
  const lent = await client.post<Lent>(TERMINALS, { session_id: session, pid: process.pid });
  const { command, args, cwd, env }: TerminalCommand & { cwd: string } = JSON.parse(
    readFileSync(lent.command_file, "utf8"),
  );
  rmSync(lent.command_file);
  note(`Opening ${lent.session_id}. Its messages wait until you leave.`);

  const variables = [
    ...Object.entries(env).filter(([name]) => !TERMINAL_VARIABLE.test(name)),
    ...Object.entries(process.env).filter(([name]) => TERMINAL_VARIABLE.test(name)),
  ];
  // Ctrl-C is the CLI's to answer.
  process.on("SIGINT", () => {});
  const child = spawn(command, args, { cwd, env: Object.fromEntries(variables), stdio: "inherit" });
  const exited = once(child, "exit").then(
    ([code]): number => code ?? 1,
    (error) => `${command} could not start: ${messageOf(error)}`,
  );
  const path = `${TERMINALS}/${encodeURIComponent(lent.session_id)}`;
  // Should this fail, the hold still lasts as long as this command.
  if (child.pid) await client.post(`${path}/processes`, { pid: child.pid }).catch(() => {});
  return { path, exited };
}

export async function attach(session?: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UserError("invalid", "This needs a terminal. In a script, use `trunkline ask`.");
  // Two visits to the gateway, which may be restarted between them.
  const { path, exited } = await withGateway(({ client }) => openCli(client, session));
  const outcome = await exited;
  process.removeAllListeners("SIGINT");
  const { messages } = await callGateway<{ messages: number }>("POST", `${path}/close`, { pid: process.pid });
  note(`Closed. ${plural(messages, "message")} joined the transcript.`);
  if (typeof outcome === "string") throw new UserError("unavailable", outcome);
  process.exitCode = outcome;
}
