import { schemas } from "../../src/gateway/schemas.ts";
import { TurnHistory } from "../../src/sessions/turn-history.ts";
import { Store } from "../../src/store/store.ts";
import { medianOf } from "../measure.ts";
import type { Scenario } from "../scenario.ts";

const FILL = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
  INSERT INTO turns (id, sessionId, scope, kind, text, sender, origin, agent, runtime, state, acted, notes, buttons,
    createdAtMs, finishedAtMs)
  SELECT printf('%08d', i), 's', 'user:' || (i % 5), 'prompt', 'Message number ' || i, '{}', '{}', 'main', 'api', 'done',
    0, '[]', '[]', i, i FROM n`;

/** The worst request: a member's search that reads as many turns as one request may, and matches none. */
export const activity: Scenario = {
  name: "activity",
  title: "One search of the activity, a million turns in memory",
  unit: "ms",
  target: { value: 20 },
  hasNoFloor: true,
  async measure() {
    const store = new Store(":memory:");
    store.migrate(schemas);
    store.run("PRAGMA foreign_keys = OFF");
    store.run(FILL);
    const history = new TurnHistory(store);
    const median = await medianOf(31, async () => {
      const startedAtMs = performance.now();
      const { next } = history.page({ scope: "user:1", text: "absent" }, 50);
      if (!next) throw new Error("The search ended early.");
      return performance.now() - startedAtMs;
    });
    store.close();
    return median;
  },
};
