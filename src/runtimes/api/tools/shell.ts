import { z } from "zod";
import { runShell } from "../../process/shell.ts";
import { defineTool } from "./tool.ts";

export const shell = defineTool({
  name: "shell",
  description: "Run a Bash command in the workspace. Background processes end with it.",
  input: { command: z.string().min(1), timeout_seconds: z.number().positive().max(3600).default(120) },
  prepare: ({ command, timeout_seconds: seconds }) => ({
    action: { kind: "shell", command },
    async run({ supervisor, launch, signal, maxChars }) {
      const { output, exitCode, timedOut } = await runShell(supervisor, {
        command,
        cwd: launch.workspace,
        env: launch.env,
        timeoutMs: seconds * 1000,
        maxOutputChars: maxChars,
        signal,
      });
      if (exitCode === 0) return { text: output };
      const ending = exitCode === null ? "Stopped before its end" : `Exit code ${exitCode}`;
      const note = timedOut ? `Timed out after ${seconds} s` : ending;
      return { text: `${output.trimEnd()}\n[${note}]`.trimStart(), failed: true };
    },
  }),
});
