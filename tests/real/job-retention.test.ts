import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { onApi } from "../knowledge/support.ts";
import { startGateway } from "../support/gateway.ts";

const JOBS = "/api/v1/scheduler/jobs";

test("2,000 runs level off under a short retention, and a conversation survives them", {
  timeout: 600_000,
}, async () => {
  const { config } = await onApi();
  const gateway = await startGateway({ ...config, scheduler: { keepRuns: 2 }, usage: { unattended: {} } });
  await gateway.execute("SAY[[osprey]]");
  const runMany = async (name) => {
    const { id } = (await gateway.request("POST", JOBS, { name, schedule: "every 5 days", task: name })).body;
    for (let count = 0; count < 250; count++) {
      const { body } = await gateway.request("POST", `${JOBS}/${id}/run`);
      expect(await (await gateway.fetch("GET", `/api/v1/turns/${body.turn_id}/stream`)).text()).toContain(
        "event: done",
      );
    }
  };
  await Promise.all([..."abcdefgh"].map(runMany));

  expect((await gateway.execute("RECALL[[osprey]]")).response).toBe("REMEMBERED");
  expect((await gateway.request("GET", "/api/v1/history/sessions")).body.sessions).toHaveLength(1);
  await gateway.stop();
  const files = readdirSync(gateway.home, { recursive: true }).map((name) => statSync(join(gateway.home, name)));
  // One file or one kilobyte for each run would exceed these.
  expect(files.length).toBeLessThan(200);
  expect(files.reduce((bytes, file) => bytes + (file.isFile() ? file.size : 0), 0)).toBeLessThan(2_000_000);
  const db = new Database(join(gateway.home, "trunkline.db"), { readonly: true });
  const tables = db
    .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    .pluck()
    .all();
  const large = tables.filter((table) => db.prepare(`SELECT count(*) FROM "${table}"`).pluck().get() > 200);
  const blocking = tables.filter((table) =>
    db
      .pragma(`foreign_key_list("${table}")`)
      .some((key) => /^(sessions|turns)$/.test(key.table) && key.on_delete === "NO ACTION"),
  );
  db.close();
  expect({ large, blocking }).toEqual({ large: [], blocking: [] });
});
