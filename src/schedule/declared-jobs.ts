import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Config } from "../config/config.ts";
import { cronSchema } from "../config/schema/schedule.ts";
import { messageOf } from "../core/errors.ts";
import type { Pipeline } from "../sessions/index.ts";
import type { Job, JobRecords, JobSpec } from "./job-records.ts";
import type { Jobs } from "./jobs.ts";
import { parseSchedule, type Understood } from "./when/parse.ts";
import { zoneOf } from "./when/zone.ts";
import { type Declaration, declaringAgents, type WorkspaceFiles } from "./workspace-files.ts";

interface Declared extends Pick<Job, "id" | "source" | "spec" | "problem"> {
  enabled: boolean;
}

type Parts = Pick<Pipeline, "store" | "config" | "log"> & { jobRecords: JobRecords; jobs: Jobs; files: WorkspaceFiles };

/** Reading a schedule takes a millisecond or two, so thousands at once would hold up every turn. */
const CHANGES_PER_COMMIT = 50;
const NEVER: Understood = { timing: { kind: "once", atMs: 0 }, description: "Never" };

function fromConfig(config: Config): Declared[] {
  return Object.entries(config.crons).map(
    ([id, { enabled, prompt, name = id, agent = config.defaultAgent, ...rest }]) => {
      // The zone is written in, so that changing it counts as a change to the job.
      const spec = { ...rest, timezone: zoneOf(config, { ...rest, agent }), name, task: prompt, agent };
      return { id, source: "config", enabled, spec };
    },
  );
}

/** A file can say when and what, but can grant no rights: an agent may have written it. */
function fromFile(config: Config, agent: string, { kind, name, fields }: Declaration): Declared {
  const interval =
    fields.interval && `every ${fields.interval.replace(/^every\s+/i, "").replace(/^\d+$/, "$& seconds")}`;
  const keys = {
    schedule: fields.cron ?? fields.schedule ?? interval ?? "",
    timezone: zoneOf(config, { timezone: fields.timezone, agent }),
    activeHours: fields.active,
  };
  const task = fields.instruction ?? "";
  const issue = cronSchema.safeParse({ ...keys, prompt: task }).error?.issues[0];
  const problem =
    task && keys.schedule
      ? issue && `${issue.path.join(".")}: ${issue.message}.`
      : "It needs an Instruction line, and a Cron or Interval line.";
  const spec: JobSpec = { ...keys, name, task, agent, heartbeat: kind === "heartbeat" };
  const id = `${agent}.${kind}.${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}`;
  return { id, source: "file", enabled: true, spec, problem };
}

/** Keeps the jobs that the config and the workspaces declare in step with what they say now. */
export class DeclaredJobs {
  /** One sentence for each declaration that cannot run. */
  problems: string[] = [];
  readonly #parts: Parts;
  #seen: unknown[] = [];
  #syncing: Promise<void> = Promise.resolve();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Nearly free when nothing has changed. */
  sync(): Promise<void> {
    const { log } = this.#parts;
    this.#syncing = this.#syncing
      .then(() => this.#sync())
      .catch((error) => log.error({ err: error }, "Jobs could not be read"));
    return this.#syncing;
  }

  async #sync(): Promise<void> {
    const { store, jobRecords, jobs, files, log } = this.#parts;
    const config = this.#parts.config.current;
    const agents = declaringAgents(config);
    const found = agents.map(({ workspace }) => files.read(workspace));
    const sources = [config, ...found];
    if (sources.every((source, index) => source === this.#seen[index])) return;

    const inFiles = agents.flatMap(({ id }, index) => {
      return (found[index] ?? []).filter(({ kind }) => kind !== "hook").map((one) => fromFile(config, id, one));
    });
    const stored = new Map(jobRecords.declared().map((job) => [job.id, job]));
    const wanted = new Map<string, Declared>();
    for (const declared of [...fromConfig(config), ...inFiles]) {
      let { id } = declared;
      for (let suffix = 2; wanted.has(id); suffix++) id = `${declared.id}-${suffix}`;
      wanted.set(id, { ...declared, id });
    }
    const changes: (() => unknown)[] = [...stored.keys()]
      .filter((id) => !wanted.has(id))
      .map((id) => () => jobs.remove(id));
    const commit = () => store.transaction(() => changes.splice(0).map((change) => change()));
    for (const declared of wanted.values()) {
      const change = await this.#changeFor(declared, stored.get(declared.id));
      if (change) changes.push(change);
      if (changes.length < CHANGES_PER_COMMIT) continue;
      commit();
      await yieldToOthers();
    }
    if (changes.length > 0) commit();
    this.#seen = sources;

    const broken = jobRecords.declared().filter(({ state, problem }) => state === "disabled" && problem);
    const problems = broken.map(({ id, problem }) => `The job ${id} cannot run. ${problem}`);
    for (const problem of problems.filter((one) => !this.problems.includes(one))) log.error(problem);
    this.problems = problems;
  }

  async #changeFor({ id, source, spec, enabled, problem }: Declared, before: Job | undefined) {
    const { jobRecords, jobs } = this.#parts;
    const wasEnabled = before?.state !== "disabled" || before.problem !== undefined;
    if (JSON.stringify(before?.spec) === JSON.stringify(spec) && enabled === wasEnabled) return undefined;

    const keepsTiming =
      before &&
      before.state !== "disabled" &&
      before.spec.schedule === spec.schedule &&
      before.spec.timezone === spec.timezone;
    let understood = NEVER;
    let trouble = enabled ? problem : undefined;
    if (!trouble && !keepsTiming) {
      understood = await parseSchedule(spec.schedule, Date.now(), spec.timezone).catch((error) => {
        trouble = enabled ? messageOf(error) : undefined;
        return NEVER;
      });
    }
    return () => {
      // Read again, since it may have run while its schedule was being parsed.
      const base = jobRecords.get(id) ?? {
        id,
        granted: [],
        failures: 0,
        createdAtMs: Date.now(),
        state: "active" as const,
        ...NEVER,
      };
      // An agent may have rewritten a file's task, which must not inherit what was granted to the old one.
      const granted = source === "file" && before?.spec.task !== spec.task ? [] : base.granted;
      const job: Job = { ...base, ...(keepsTiming ? {} : understood), source, spec, granted };
      if (!enabled || trouble) return jobRecords.save({ ...job, state: "disabled", problem: trouble });
      return keepsTiming || job.state === "paused" ? jobRecords.save(job) : jobs.activate(job);
    };
  }
}
