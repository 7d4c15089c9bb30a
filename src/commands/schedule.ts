import { describeRule } from "../access/policy/rules.ts";
import type { Command, CommandCall } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { escapeMarkdown } from "../core/markdown.ts";
import { jobsInConversation } from "../schedule/in-conversation.ts";
import type { Scheduler } from "../schedule/index.ts";
import { targetOf } from "../sessions/target.ts";

const NEW_JOB = /^([^|]{1,200})\|([^|]{1,200})\|(.+)$/s;
const USAGE =
  "Use `/schedule add <name> | <when> | <task>`, `/schedule list`, or `/schedule pause|resume|run|delete <job>`.";

async function answer(scheduler: Scheduler, call: CommandCall): Promise<string> {
  const { config, jobs, declared } = scheduler;
  const here = jobsInConversation(scheduler, call);
  await declared.sync();
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(call.args) ?? [];
  const verb = word.toLowerCase();
  if (verb === "" || verb === "list") return here.list();
  if (verb === "pause" || verb === "resume" || verb === "run" || verb === "delete") return here[verb](rest);
  if (verb === "allow") {
    const rules = jobs.grant(call.sender, Number(rest));
    return `From now on this job may use ${rules.map(describeRule).join(" and ")}.`;
  }
  const [, name, schedule, task] = NEW_JOB.exec(rest)?.map((part) => part.trim()) ?? [];
  if (verb !== "add" || !name || !schedule || !task) throw new UserError("invalid", USAGE);
  return here.add({ name, schedule, task, agent: targetOf(config.current, call.session, call.sender).agent });
}

export function scheduleCommand(scheduler: Scheduler): Command {
  return {
    name: "schedule",
    usage: "list | add <name> | <when> | <task> | pause | resume | run | delete",
    summary: "Manage scheduled jobs",
    run: async (call) => escapeMarkdown(await answer(scheduler, call)),
  };
}
