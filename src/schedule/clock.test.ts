import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../store/store.ts";
import { Clock } from "./clock.ts";
import { JobRecords, jobSchema } from "./job-records.ts";

const MINUTE_MS = 60_000;

test("when the clock is set back, an interval goes on and a time of day does not come twice", () => {
  vi.useFakeTimers({ now: new Date("2030-01-01T08:59:00Z") });
  onTestFinished(() => void vi.useRealTimers());
  const store = new Store(":memory:");
  store.migrate([jobSchema]);
  const jobRecords = new JobRecords(store);
  const timings = {
    interval: { kind: "every", everyMs: MINUTE_MS, sinceMs: Date.now() },
    daily: { kind: "cron", expressions: ["0 9 * * *"] },
  };
  for (const [id, timing] of Object.entries(timings)) {
    const spec = { timezone: "UTC" };
    jobRecords.save({ id, timing, spec, source: "user", state: "active", nextRunAtMs: Date.now() + MINUTE_MS });
  }
  const runs = [];
  const runner = { checks: 0, begin: ({ id }) => runs.push(id) };
  const config = { current: { scheduler: { enabled: true, catchUpSeconds: 3600 }, limits: { queueDepth: 10 } } };
  const executor = { queue: { depth: 0 } };
  new Clock({ store, config, executor, jobRecords, runner, log: pino({ level: "silent" }) }).start();

  vi.advanceTimersByTime(1.5 * MINUTE_MS);
  expect(runs.splice(0).sort()).toEqual(["daily", "interval"]);
  vi.setSystemTime(Date.now() - 3 * MINUTE_MS);
  vi.advanceTimersByTime(4.5 * MINUTE_MS);
  expect(runs.splice(0)).toEqual(Array(4).fill("interval"));

  // It had been a year ahead.
  vi.setSystemTime(new Date("2029-01-01T08:59:30Z"));
  vi.advanceTimersByTime(0.75 * MINUTE_MS);
  expect(runs).toEqual(["daily"]);
});
