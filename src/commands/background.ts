import type { Command } from "../core/command.ts";
import { escapeMarkdown, inlineCode } from "../core/markdown.ts";
import { clip, oneLine } from "../core/text.ts";
import type { BackgroundTasks } from "../schedule/background.ts";
import type { Pipeline } from "../sessions/index.ts";
import { scopesAt } from "../sessions/scope.ts";

const LISTED = 10;

export function backgroundCommand({ executor }: Pick<Pipeline, "executor">, tasks: BackgroundTasks): Command {
  return {
    name: "bg",
    usage: "<task> | list | cancel <id>",
    summary: "Run a task in the background",
    async run(call) {
      const { args, sender, origin } = call;
      const cancelId = /^cancel\s+(\S+)$/i.exec(args)?.[1]?.toLowerCase();
      if (cancelId) {
        await executor.cancel(tasks.find(sender, cancelId), sender);
        return `It is ${tasks.find(sender, cancelId).state}.`;
      }
      if (!/^(list|cancel)?$/i.test(args)) {
        const { id } = tasks.startFrom(call, args);
        return `Started in the background. To stop it: ${inlineCode(`/bg cancel ${id}`)}`;
      }
      const here = tasks.list(sender).filter(({ scope }) => scopesAt(origin, sender).includes(scope));
      const lines = here
        .slice(0, LISTED)
        .map(({ id, state, text }) => `- ${inlineCode(id)} ${state}: ${escapeMarkdown(clip(oneLine(text), 80))}`);
      return lines.join("\n") || "There are no background tasks.";
    },
  };
}
