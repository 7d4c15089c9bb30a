import { expect, it } from "vitest";
import { Store } from "../store/store.ts";
import { TurnHistory } from "./turn-history.ts";
import { turnSchema } from "./turn-records.ts";

function historyOf(count) {
  const store = new Store(":memory:");
  const sessions = "CREATE TABLE sessions (id TEXT PRIMARY KEY); INSERT INTO sessions VALUES ('s')";
  store.migrate([{ name: "sessions", steps: [sessions] }, turnSchema]);
  store.run(
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
     INSERT INTO turns (id, sessionId, scope, kind, text, sender, origin, agent, runtime, state, acted, notes, buttons, createdAtMs, finishedAtMs)
     SELECT i, 's', 'user:' || (i % 2), 'prompt', iif(i % 5000 IN (0, 1), 'Needle', 'hay'), '{}', '{"source":"http"}', 'main',
       'api', iif(i % 7000 = 0, 'failed', 'done'), 0, '[]', '[]', i / 4, i FROM n`,
    count,
  );
  return new TurnHistory(store);
}

function everyMatch(history, filter, limit) {
  const ids = [];
  let page = {};
  do {
    page = history.page(filter, limit, page.next);
    ids.push(...page.lines.map(({ id }) => Number(id)));
  } while (page.next);
  return ids;
}

it("finds every match once, across pages and past the bound on one search", () => {
  const history = historyOf(25_000);
  const needles = [25_000, 20_001, 20_000, 15_001, 15_000, 10_001, 10_000, 5001, 5000, 1];
  expect(history.page({ text: "absent" }, 50)).toEqual({ lines: [], next: 15_001 });
  for (const limit of [1, 50]) expect(everyMatch(history, { text: "needle" }, limit)).toEqual(needles);
  expect(everyMatch(history, { text: "needle", scope: "user:1" }, 50)).toEqual(needles.filter((id) => id % 2));
  expect(everyMatch(history, { state: "failed" }, 2)).toEqual([21_000, 14_000, 7000]);
  expect(everyMatch(history, { sinceMs: 10, untilMs: 12 }, 3)).toEqual([47, 46, 45, 44, 43, 42, 41, 40]);
  expect(history.countOpenOrFailed("failed", 2000, undefined)).toBe(2);
  expect(history.countBySource(6250, "user:0")).toEqual({ http: 1 });
});
