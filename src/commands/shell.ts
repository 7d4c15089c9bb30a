import { requireAgent } from "../config/config.ts";
import type { Command } from "../core/command.ts";
import { codeBlock } from "../core/markdown.ts";
import { runShell } from "../runtimes/process/shell.ts";
import type { Supervisor } from "../runtimes/process/supervisor.ts";
import type { Pipeline } from "../sessions/index.ts";
import { targetOf } from "../sessions/target.ts";
import { SHELL_COMMAND } from "./table.ts";

const TIMEOUT_SECONDS = 10;
const MAX_OUTPUT_CHARS = 12_000;

export function shellCommand(parts: Pick<Pipeline, "config" | "runtimes"> & { supervisor: Supervisor }): Command {
  const { config, runtimes, supervisor } = parts;
  return {
    name: SHELL_COMMAND,
    usage: "<command>",
    summary: `Run a shell command in the workspace, for at most ${TIMEOUT_SECONDS} seconds`,
    ownerOnly: true,
    waitsInQueue: () => true,
    async run({ args, session, sender, origin }, signal) {
      const agent = requireAgent(config.current, targetOf(config.current, session, sender).agent);
      const { output, exitCode, timedOut } = await runShell(supervisor, {
        command: args,
        cwd: runtimes.ensureWorkspace(agent),
        env: runtimes.environmentFor(agent),
        timeoutMs: TIMEOUT_SECONDS * 1000,
        maxOutputChars: MAX_OUTPUT_CHARS,
        signal,
      });
      const text = output.trimEnd();
      // Scripts get the output as it is; a chat would read it as markup.
      const lines = [text && origin.address ? codeBlock(text) : text];
      if (timedOut) lines.push(`Timed out after ${TIMEOUT_SECONDS} seconds.`);
      else if (exitCode === null) lines.push("Stopped.");
      else if (exitCode !== 0) lines.push(`Exit code ${exitCode}.`);
      return lines.filter(Boolean).join("\n") || "Done, with no output.";
    },
  };
}
