import { describeRule } from "../access/policy/rules.ts";
import { formatAddress } from "../core/address.ts";
import type { Command, CommandCall } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { escapeMarkdown } from "../core/markdown.ts";
import { describeJob } from "../schedule/describe.ts";
import type { Scheduler } from "../schedule/index.ts";
import type { Job } from "../schedule/job-records.ts";
import { modeOf, targetOf } from "../sessions/target.ts";

const LISTED = 50;
const USAGE =
  "Use `/schedule add <name> | <when> | <task>`, `/schedule list`, or `/schedule pause|resume|run|delete <job>`.";

type Parts = Pick<Scheduler, "config" | "jobs" | "declared">;

const show = ({ jobs }: Parts, job: Job) => escapeMarkdown(describeJob(job, jobs.zoneOf(job.spec)));

/** A group is shown only the jobs that report to it. */
function list(parts: Parts, { sender, origin }: CommandCall): string {
  const here = origin.group && origin.address && formatAddress(origin.address);
  const jobs = parts.jobs
    .list(sender)
    .filter(({ spec, state }) => state !== "finished" && (!here || spec.deliver === here));
  const lines = jobs.slice(0, LISTED).map((job) => `- ${show(parts, job)}`);
  if (jobs.length > LISTED) lines.push(`- and ${jobs.length - LISTED} more`);
  return lines.join("\n") || `There are no jobs. ${USAGE}`;
}

async function add(parts: Parts, { sender, session, origin }: CommandCall, text: string): Promise<string> {
  const [, name, schedule, task] = /^([^|]{1,200})\|([^|]{1,200})\|(.+)$/s.exec(text)?.map((part) => part.trim()) ?? [];
  if (!name || !schedule || !task) throw new UserError("invalid", USAGE);
  const { agent } = targetOf(parts.config.current, session, sender);
  const deliver = origin.address && formatAddress(origin.address);
  const creator = { ...sender, maxMode: modeOf(parts.config.current, session, sender, origin.mode) };
  const job = await parts.jobs.create(creator, { name, schedule, task, agent, deliver }, { fromOwnChat: true });
  return `Scheduled ${show(parts, job)}`;
}

async function run(parts: Parts, call: CommandCall): Promise<string> {
  const { jobs, declared } = parts;
  const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(call.args) ?? [];
  jobs.requireEnabled();
  await declared.sync();
  const job = () => jobs.find(call.sender, rest);
  switch (verb.toLowerCase()) {
    case "":
    case "list":
      return list(parts, call);
    case "add":
      return add(parts, call, rest);
    case "pause":
      return show(parts, jobs.pause(job()));
    case "resume":
      return show(parts, jobs.resume(job()));
    case "run":
      return escapeMarkdown(jobs.runNow(job()).detail ?? "Started.");
    case "delete":
      await jobs.delete(job(), call.sender);
      return "Deleted.";
    case "allow":
      return escapeMarkdown(
        `From now on this job may use ${jobs.grant(call.sender, Number(rest)).map(describeRule).join(" and ")}.`,
      );
    default:
      throw new UserError("invalid", USAGE);
  }
}

export function scheduleCommand(parts: Parts): Command {
  return {
    name: "schedule",
    usage: "list | add <name> | <when> | <task> | pause | resume | run | delete",
    summary: "Manage scheduled jobs",
    run: (call) => run(parts, call),
  };
}
