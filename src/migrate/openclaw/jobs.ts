import { join } from "node:path";
import { readTextFile } from "../../core/files.ts";
import { at, type Data, list, object, objects, positive, text, timeOf } from "../read.ts";
import type { SourceAgent } from "./agents.ts";
import { jsonIn, type OpenClaw } from "./state.ts";

function scheduleOf(schedule: Data): string | undefined {
  if (schedule.kind === "every") return `every ${Math.ceil(Number(schedule.everyMs) / 1000)} seconds`;
  const atMs = timeOf(schedule.at, schedule.atMs);
  if (atMs) return new Date(atMs).toISOString().replace(/\.\d+/, "");
  const expression = text(schedule.expr, schedule.cron);
  if (!expression) throw new Error(`A schedule of the kind "${schedule.kind}" has no equal here.`);
  return expression;
}

function addressOf(channel: unknown, to: unknown): string | undefined {
  const chat = text(to)?.replace(/^(telegram:|user:|channel:|\+)/, "");
  const isKnown = /^(telegram|discord|slack|whatsapp)$/.test(String(channel));
  return isKnown && chat ? `${channel}:${chat.replace(":topic:", "#")}` : undefined;
}

function addJob({ plan }: OpenClaw, job: Data, defaultAgent: string): void {
  const payload = object(job.payload ?? job);
  const delivery = object(job.delivery ?? payload);
  const prompt = text(payload.message, payload.text);
  if (!prompt) throw new Error("It runs a command or a script, not a prompt. Make that a job's `precheck`.");
  const tools = list(payload.toolsAllow);
  const value = {
    name: text(job.name),
    prompt,
    schedule: scheduleOf(object(job.schedule)),
    timezone: text(at(job.schedule, "tz")),
    agent: plan.agentIfNamed(job.agentId) ?? defaultAgent,
    mode: payload.toolsAllow && !tools.includes("*") ? "restricted" : undefined,
    timeout: positive(payload.timeoutSeconds),
    deliver: addressOf(delivery.channel, delivery.to),
    notify: delivery.mode === "none" || delivery.deliver === false ? false : undefined,
  };
  plan.addActive("crons", text(job.name, job.id, job.jobId) ?? "job", value, job.enabled !== false);
}

function addHeartbeat({ plan, rows }: OpenClaw, { name, id, settings, workspace }: SourceAgent): void {
  const { every = "30m", prompt, target, to, activeHours } = object(settings.heartbeat);
  const jobId = rows.cron_jobs?.find((row) => row.declaration_key === `heartbeat:${name}`)?.job_id;
  const scratch = rows.cron_job_scratch?.find((row) => row.job_id === jobId)?.content;
  const checklist = text(scratch, readTextFile(join(workspace, "HEARTBEAT.md")), prompt);
  // Headings and comments alone ask for nothing.
  if (!checklist?.replace(/<!--.*?-->|^(#|```)[^\n]*/gms, "").trim()) return;
  const { start, end, timezone } = object(activeHours);
  const isOff = /^0+[a-z]*$/.test(String(every));
  const value = {
    prompt: checklist,
    schedule: `every ${isOff ? "30m" : String(every).replace(/^\d+$/, "$&m")}`,
    agent: id,
    heartbeat: true,
    activeHours: start && end ? `${start}-${end}` : undefined,
    timezone: text(timezone)?.includes("/") ? timezone : text(settings.userTimezone),
    deliver: addressOf(target, to),
  };
  plan.addActive("crons", `${id}-heartbeat`, value, !isOff);
}

export function addJobs(state: OpenClaw, agents: SourceAgent[], defaultAgent: string): void {
  const { plan, rows } = state;
  const stored = (rows.cron_jobs ?? [])
    .filter((row) => !row.declaration_key)
    .flatMap<Data>((row) => plan.attempt(`The job ${row.name}`, () => jsonIn(row.job_json)) ?? []);
  const older = objects(at(plan.read("cron/jobs.json"), "jobs"));
  const onlyOlder = older.filter((job) => !stored.some(({ id }) => id === (job.id ?? job.jobId)));
  for (const job of [...stored, ...onlyOlder]) {
    plan.attempt(`The job ${text(job.name, job.id)}`, () => addJob(state, job, defaultAgent));
  }
  for (const agent of agents) plan.attempt(`The heartbeat of ${agent.id}`, () => addHeartbeat(state, agent));
}
