import type { Knowledge } from "../knowledge/index.ts";
import type { Supervisor } from "../runtimes/process/supervisor.ts";
import type { Pipeline } from "../sessions/index.ts";
import { Clock } from "./clock.ts";
import { DeclaredJobs } from "./declared-jobs.ts";
import { JobRecords } from "./job-records.ts";
import { type BuiltInJob, JobRunner } from "./job-runner.ts";
import { Jobs } from "./jobs.ts";
import { RunRecords } from "./run-records.ts";

/** Builds the one scheduler behind all timed work. A feature adds its own jobs to `builtIn` before the start. */
export function createScheduler(pipeline: Pipeline & { supervisor: Supervisor; knowledge: Knowledge }) {
  const { store } = pipeline;
  const builtIn: BuiltInJob[] = [];
  const base = { ...pipeline, builtIn, jobRecords: new JobRecords(store), runRecords: new RunRecords(store) };
  const runner = new JobRunner(base);
  const jobs = new Jobs({ ...base, runner });
  return {
    ...base,
    runner,
    jobs,
    clock: new Clock({ ...base, runner }),
    declared: new DeclaredJobs({ ...base, jobs }),
  };
}

export type Scheduler = ReturnType<typeof createScheduler>;
