import type { Supervisor } from "../runtimes/process/supervisor.ts";
import type { Pipeline } from "../sessions/index.ts";
import { Clock } from "./clock.ts";
import { DeclaredJobs } from "./declared-jobs.ts";
import { JobRecords } from "./job-records.ts";
import { JobRunner } from "./job-runner.ts";
import { Jobs } from "./jobs.ts";
import { RunRecords } from "./run-records.ts";
import { WorkspaceFiles } from "./workspace-files.ts";

/** Builds the one scheduler behind all timed work. */
export function createScheduler(pipeline: Pipeline & { supervisor: Supervisor }) {
  const { store } = pipeline;
  const base = {
    ...pipeline,
    jobRecords: new JobRecords(store),
    runRecords: new RunRecords(store),
    files: new WorkspaceFiles(),
  };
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
