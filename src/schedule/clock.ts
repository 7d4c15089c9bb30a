import { publicMessage } from "../core/errors.ts";
import type { Pipeline } from "../sessions/index.ts";
import { isStoreError } from "../store/store.ts";
import type { Job, JobRecords } from "./job-records.ts";
import type { JobRunner } from "./job-runner.ts";
import { isWithinHours, nextAfter, planDue, zoneOf } from "./when/timing.ts";

/** A timer does not notice a sleeping machine or a changed clock, so the time is looked at this often anyway. */
const MAX_SLEEP_MS = 1000;
/** A clock that goes back further than this was wrong before, and times of day do not wait for it to catch up. */
const CORRECTION_MS = 3 * 3_600_000;
const BATCH_SIZE = 25;
const MAX_PRECHECKS = 8;

type ClockParts = Pick<Pipeline, "store" | "config" | "executor" | "log"> & {
  jobRecords: JobRecords;
  runner: JobRunner;
};

/** Starts jobs when they are due. One timer serves them all. */
export class Clock {
  readonly #parts: ClockParts;
  #timer: NodeJS.Timeout | undefined;
  /** At first it is unknown, since the clock may have been set back while the gateway was down. */
  #lastTickMs = Number.POSITIVE_INFINITY;

  constructor(parts: ClockParts) {
    this.#parts = parts;
  }

  get isRunning(): boolean {
    return this.#timer !== undefined;
  }

  start(): void {
    this.#sleep(0);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #sleep(waitMs: number): void {
    this.#timer = setTimeout(() => this.#tick(), Math.min(Math.max(waitMs, 0), MAX_SLEEP_MS)).unref();
  }

  #tick(): void {
    const { store, config, executor, jobRecords, runner, log } = this.#parts;
    const { scheduler, limits } = config.current;
    // Half of the queue is always left to people.
    const queueRoom = Math.ceil(limits.queueDepth / 2) - executor.queue.depth;
    const room = Math.min(BATCH_SIZE, queueRoom, MAX_PRECHECKS - runner.checks);
    let waitMs = MAX_SLEEP_MS;
    try {
      const nowMs = Date.now();
      if (nowMs < this.#lastTickMs) store.transaction(() => this.#followClockBack(nowMs));
      this.#lastTickMs = nowMs;
      if (scheduler.enabled && room > 0) {
        const due = jobRecords.due(Date.now(), room);
        if (due.length > 0) store.transaction(() => due.map((job) => this.#fireOrPause(job)));
        waitMs = (jobRecords.nextDueAtMs() ?? Infinity) - Date.now();
      }
    } catch (error) {
      log.error({ err: error }, "Jobs could not be started; trying again");
    }
    this.#sleep(waitMs);
  }

  #followClockBack(nowMs: number): void {
    const { config, jobRecords } = this.#parts;
    for (const job of jobRecords.plannedAfter(nowMs + CORRECTION_MS)) {
      if (job.timing.kind !== "cron") continue;
      const nextRunAtMs = nextAfter(job.timing, nowMs, zoneOf(config.current, job.spec));
      jobRecords.save({ ...job, nextRunAtMs, lastDueAtMs: nowMs });
    }
    // An interval is elapsed time, so it must never wait for longer than itself.
    for (const job of jobRecords.furtherOffThanTheirInterval(nowMs)) {
      const { timing } = job;
      if (timing.kind !== "every") continue;
      jobRecords.save({ ...job, timing: { ...timing, sinceMs: nowMs }, nextRunAtMs: nowMs + timing.everyMs });
    }
  }

  /** A job that cannot be started would stay first in line, and keep every other one from running. */
  #fireOrPause(job: Job): void {
    const { store, jobRecords, log } = this.#parts;
    try {
      store.transaction(() => this.#fire(job, Date.now()));
    } catch (error) {
      if (isStoreError(error)) throw error;
      log.error({ err: error, job: job.id }, "A job could not be started, and was paused");
      jobRecords.save({ ...job, state: "paused", problem: `It could not be started. ${publicMessage(error)}` });
    }
  }

  #fire(due: Job, nowMs: number): void {
    const { config, jobRecords, runner } = this.#parts;
    const { spec, timing, nextRunAtMs: dueAtMs = nowMs } = due;
    const timezone = zoneOf(config.current, spec);
    const graceMs = config.current.scheduler.catchUpSeconds * 1000;
    const { runAtMs, skipped, nextAtMs } = planDue(timing, { dueAtMs, nowMs, graceMs, timezone });
    const runs = runAtMs !== undefined && isWithinHours(spec.activeHours, nowMs, timezone);
    const goesOn = nextAtMs !== undefined && !(runs && spec.recurring === false);
    const state = goesOn ? "active" : "finished";
    const job = jobRecords.save({ ...due, nextRunAtMs: nextAtMs, lastDueAtMs: nowMs, state });

    for (const atMs of skipped) runner.skip(job, atMs, "The gateway was not running, or too busy, when it was due.");
    if (runs) runner.begin(job, runAtMs);
    else if (!goesOn) runner.tell(job, `It was missed, and will not run. It was: ${spec.task}`);
  }
}
