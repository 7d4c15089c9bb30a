import { z } from "zod";
import { formatAddress } from "../core/address.ts";
import { UserError } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";
import { chatOf } from "../core/turn.ts";
import type { BackgroundTasks } from "../schedule/background.ts";
import { describeJob } from "../schedule/describe.ts";
import type { Scheduler } from "../schedule/index.ts";
import type { Job } from "../schedule/job-records.ts";
import type { Pipeline } from "../sessions/index.ts";
import { scopesOfTurn } from "../sessions/learning/scopes.ts";
import { privateScope } from "../sessions/scope.ts";
import { defineTool } from "./toolbox.ts";

const LISTED = 50;

export function scheduleTool({ gate, jobs }: Pick<Scheduler, "jobs"> & Pick<Pipeline, "gate">) {
  const show = (job: Job) => describeJob(job, jobs.zoneOf(job.spec));
  return defineTool({
    name: "schedule",
    description:
      "Reminders and recurring jobs. `when`: cron or words (in 2 hours, Mondays at 8:30). `task`: what you will be asked then.",
    input: z.object({
      action: z.enum(["add", "list", "pause", "resume", "delete"]).default("add"),
      name: z.string().max(200).optional(),
      when: z.string().max(200).optional(),
      task: z.string().max(100_000).optional(),
    }),
    writes: true,
    async run({ action, name, when, task }, live) {
      const { sender, origin, agent } = live.turn;
      const address = chatOf(origin);
      const deliver = address && formatAddress(address);
      jobs.requireEnabled();
      if (sender.isShared) throw new UserError("forbidden", "A task from another gateway cannot use the schedule.");
      // Where others read the answer, only the jobs that report to this chat exist.
      const isPrivate = scopesOfTurn(live.turn).includes(privateScope(sender.id));
      const mayShow = ({ spec }: Job) => isPrivate || (deliver !== undefined && spec.deliver === deliver);
      if (action === "list") {
        const shown = jobs.list(sender).filter((job) => job.state !== "finished" && mayShow(job));
        return shown.slice(0, LISTED).map(show).join("\n") || "There are no jobs.";
      }
      // Otherwise a job could breed jobs, with nobody there to see it.
      if (origin.unattended) throw new UserError("forbidden", "An unattended run cannot change the schedule.");
      if (action === "add") {
        if (!when || !task) throw new UserError("invalid", "Give `when` and `task`.");
        const creator = { ...sender, maxMode: gate.modeOf(live) };
        const spec = { name: name || clip(oneLine(task), 40), schedule: when, task, agent, deliver };
        return `Scheduled ${show(await jobs.create(creator, spec, { fromOwnChat: true }))}`;
      }
      const job = jobs.find(sender, name ?? "");
      if (!mayShow(job)) throw new UserError("not_found", `There is no job "${name}".`);
      if (action !== "delete") return show(jobs[action](job));
      await jobs.delete(job, sender);
      return "Deleted.";
    },
  });
}

export function backgroundTool({ sessions }: Pick<Pipeline, "sessions">, tasks: BackgroundTasks) {
  return defineTool({
    name: "background_task",
    description: "Start a long task in a fresh session. Its result is sent here later.",
    input: z.object({ task: z.string().min(1) }),
    writes: true,
    run({ task }, { turn: { sessionId, sender, origin } }) {
      return `Started ${tasks.startFrom({ session: sessions.require(sessionId), sender, origin }, task).id}.`;
    },
  });
}
