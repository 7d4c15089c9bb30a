import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { WarmPool } from "./pool.ts";

const HELD_MB = 100;
const HOLD_MEMORY = `globalThis.held = Buffer.alloc(${HELD_MB} * 2 ** 20, 1); console.log(); process.stdin.resume()`;

/** A pool whose connections are real processes of a known size. */
function setUp(limits) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  const opened = [];
  const runtime = {
    traits: { prewarm: false },
    async open() {
      const child = spawn(process.execPath, ["-e", HOLD_MEMORY]);
      const connection = { pid: child.pid, alive: true, close: async () => (connection.alive = !child.kill()) };
      opened.push(connection);
      await once(child.stdout, "data");
      return connection;
    },
  };
  const config = { current: { defaultAgent: "main", limits: { idleSeconds: 1800, poolMemoryMb: 4096, ...limits } } };
  const pool = new WarmPool({ config, log: { debug() {} }, toolsFor: () => ({}), toolsUrl: () => "" });
  pool.keepWarm();
  onTestFinished(() => pool.stop().finally(() => vi.useRealTimers()));
  const recipe = (agent) => ({ agent, runtimeName: "test", runtime, launch: {} });
  return { pool, runtime, opened, recipe };
}

test("past its memory cap the pool drops the least recently used, and never a busy one", async () => {
  const { pool, recipe } = setUp({ poolMemoryMb: 2 * HELD_MB });
  await pool.acquire("busy", recipe("main"));
  for (const session of ["recent", "old", "recent"]) {
    (await pool.acquire(session, recipe("main"))).release();
    vi.advanceTimersByTime(10);
  }
  vi.advanceTimersByTime(5000);
  expect(["busy", "recent", "old"].map((session) => pool.isWarm(session, recipe("main")))).toEqual([true, true, false]);
});

test("an agent in use gets a spare, which goes when it has been idle", async () => {
  const { pool, runtime, opened, recipe } = setUp({ idleSeconds: 60 });
  runtime.traits.prewarm = true;
  (await pool.acquire("first", recipe("writer"))).release();
  await expect.poll(() => opened).toHaveLength(2);
  const lease = await pool.acquire("second", recipe("writer"));
  expect(lease.connection).toBe(opened[1]);
  lease.release();
  await expect.poll(() => opened).toHaveLength(3);
  await expect.poll(() => vi.advanceTimersByTime(65_000) && opened.some(({ alive }) => alive)).toBe(false);
});
