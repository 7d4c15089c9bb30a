import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { locateHome } from "../config/home.ts";
import { Plan, Secret } from "./plan.ts";
import { parseData } from "./read.ts";
import { sources } from "./sources.ts";

const SAMPLES = {
  wee: {
    "agents.json": {
      agents: [
        { name: "a", path: "w", permissions: { tools: { allow: ["*"] } } },
        { name: "b", path: "w" },
      ],
    },
    "telegram_config.json": { token: "dummy-token", allowed_users: [1], pinned_users: { 1: { agent: "a" } } },
    ".task-scheduler/jobs.json": {
      jobs: [{ id: "j", task: "t", schedule: "daily", created_by: { channel: "telegram" } }],
    },
  },
  agentx: {
    "agentx.json": {
      agents: { a: { workspace: "w", tier: "sdk", provider: "claude", heartbeat: { enabled: true } }, b: {} },
      channels: {
        telegram: { accounts: { a: { token: "dummy-token", agentBinding: "a", allowFrom: ["1"] } } },
        whatsapp: { routes: [{ contact: "+15551234567", agent: "a" }] },
      },
      crons: { c: { schedule: "0 9 * * *", prompt: "p", notify: { channel: "telegram", chatId: "1" } } },
    },
    "w/.claude/settings.json": { permissions: { allow: ["Bash(make:*)"], deny: [] } },
  },
  aetheel: {
    "config/tasks.json": [{ title: "t", status: "done", createdAt: 1 }],
    "config/brain.json": [{ content: "c", tags: ["t"], createdAt: 1 }],
    "config/content-items.json": [{ title: "t", url: "https://example.com" }],
    "config/messages/1.json": [{ content: "c", timestamp: 1 }],
  },
  openclaw: {
    "openclaw.json": {
      agents: { defaults: { model: "openrouter/m", heartbeat: { prompt: "p" } }, list: [{ id: "a", tools: {} }] },
      bindings: [{ agentId: "a", match: { channel: "telegram", peer: { id: 1 } } }],
      channels: { telegram: { accounts: { a: { botToken: "dummy-token", allowFrom: [1] } } } },
    },
    "cron/jobs.json": { jobs: [{ name: "j", schedule: { at: 1 }, payload: { message: "m" } }] },
  },
};
const ODD_VALUES = [null, true, 0, -1, 1e18, "", "constructor", "constructor/x", "__proto__", "a.b", [], [null], {}];
const SLIP = /Cannot (read|convert|destructure)|is not (a function|iterable)|Invalid time|\[object |native code/;

function pathsIn(value) {
  const children = typeof value === "object" ? Object.entries(value) : [];
  return children.flatMap(([key, child]) => [[key], ...pathsIn(child).map((path) => [key, ...path])]);
}

it.each(Object.keys(SAMPLES))(
  "%s: a value of the wrong kind is reported, grants nothing and bares no token",
  (name) => {
    const root = mkdtempSync(join(tmpdir(), "migrate-fuzz-"));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const home = locateHome({ TRUNKLINE_HOME: join(root, "home") });
    const damage = fc.tuple(fc.constantFrom(...pathsIn(SAMPLES[name])), fc.constantFrom(...ODD_VALUES));

    const property = fc.property(damage, ([path, value]) => {
      const files = structuredClone(SAMPLES[name]);
      path.slice(0, -1).reduce((parent, key) => parent[key], files)[path.at(-1)] = value;
      const plan = new Plan(name, join(root, name), { home, isNew: true, owners: [], isTaken: () => false });
      for (const [file, content] of Object.entries(files)) {
        mkdirSync(dirname(join(plan.folder, file)), { recursive: true });
        writeFileSync(join(plan.folder, file), JSON.stringify(content));
      }
      plan.attempt("Everything", () => sources[name].read(plan));
      const config = JSON.stringify(plan.entries, (_key, item) => {
        expect(item).not.toBeTypeOf("function");
        return item instanceof Secret ? "" : item;
      });
      expect(JSON.stringify(plan.left) + config).not.toMatch(SLIP);
      expect(config).not.toMatch(/dummy-token|"owner"|"yolo"|"trusted"|"enabled":true/);
    });
    fc.assert(property, { seed: 9, numRuns: 60 });
  },
);

it("long numbers keep their digits, and all else reads as JSON does", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "'", "\\", "/*", "//", "12345678901234567890", " ") });
  const property = fc.property(fc.bigInt(10n ** 15n, 10n ** 25n), text, fc.integer(), (id, words, count) => {
    const source = `/* it's */ [${JSON.stringify(words)}, ${id}, // "\n ${count}]`;
    expect(parseData(source)).toEqual([words, String(id), count]);
  });
  fc.assert(property, { seed: 9 });
});
