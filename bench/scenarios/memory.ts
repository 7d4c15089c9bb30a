import { setTimeout as sleep } from "node:timers/promises";
import { inProject } from "../lab.ts";
import { medianOf, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";

const IDLE_MS = 10_000;

export const memory: Scenario = {
  name: "memory",
  title: "Idle memory, CLIs aside",
  unit: "MB",
  target: { value: 100, timesOpenClaw: 8 },
  async measure(subject, lab) {
    // By a computed path, which keeps test code out of the type check.
    const { startFakeTelegram } = await import(inProject("tests/support/fake-telegram/index.ts"));
    const platform = await startFakeTelegram();
    const telegram = { apiUrl: platform.url, token: platform.addBot().token };
    const measuring = using(subject(lab, { runtime: "claude", telegram }), async (server) => {
      await sleep(IDLE_MS);
      return medianOf(3, () => sleep(500, server.residentBytes() / 2 ** 20));
    });
    return measuring.finally(() => platform.close());
  },
};
