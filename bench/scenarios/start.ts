import { medianOf, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";

export const start: Scenario = {
  name: "start",
  title: "Start to healthy",
  unit: "ms",
  target: { value: 250, timesOpenClaw: 15 },
  async measure(subject, lab) {
    const home = lab.newHome();
    const startOnce = () => using(subject(lab, { runtime: "claude", home }), async (server) => server.startMs);
    // The first start of a home makes its database and caches.
    await startOnce();
    return medianOf(5, startOnce);
  },
};
