import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tryLock } from "./lock.ts";
import { Store } from "./store.ts";

const STEPS = ["CREATE TABLE notes (text TEXT)", "INSERT INTO notes VALUES ('seed')"];
const fail = () => {
  throw new Error("failed");
};

function scratchFile() {
  const folder = mkdtempSync(join(tmpdir(), "store-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "test.db");
}

function migrate(path: string, steps: string[]) {
  const store = new Store(path);
  try {
    store.migrate([{ name: "notes", steps }]);
    return store.all("SELECT text FROM notes");
  } finally {
    store.close();
  }
}

test("each step runs once, a failed upgrade is undone, and a newer database is left untouched", () => {
  const path = scratchFile();
  expect(migrate(path, STEPS.slice(0, 1))).toEqual([]);
  expect(() => migrate(path, [...STEPS, "NOT SQL"])).toThrow("syntax");
  expect([migrate(path, STEPS), migrate(path, STEPS)]).toEqual([[{ text: "seed" }], [{ text: "seed" }]]);
  const bytes = readFileSync(path);
  expect(() => migrate(path, STEPS.slice(0, 1))).toThrow("newer Trunkline");
  expect(readFileSync(path).equals(bytes)).toBe(true);
});

test("a file that is no database is named and kept", () => {
  const path = scratchFile();
  writeFileSync(path, "some text");
  expect(() => new Store(path)).toThrow("Restore a backup");
  expect(readFileSync(path, "utf8")).toBe("some text");
});

test.each(["transaction", "relaxed"])("%s: a rollback drops its rows and effects, and a commit runs all", (kind) => {
  const failures = [];
  const store = new Store(":memory:", (error) => failures.push(error.message));
  store.migrate([{ name: "notes", steps: STEPS.slice(0, 1) }]);
  const effects = [];
  const add = (text) => {
    store.run("INSERT INTO notes VALUES (?)", text);
    store.afterCommit(() => effects.push(text));
  };
  expect(() => store[kind](() => fail(add("outer")))).toThrow("failed");
  const commit = () => {
    store.afterCommit(fail);
    add("kept");
    expect(() => store[kind](() => fail(add("inner")))).toThrow("failed");
  };
  store[kind](commit);
  expect(failures).toEqual(["failed"]);
  expect([store.all("SELECT text FROM notes"), effects]).toEqual([[{ text: "kept" }], ["kept"]]);
});

test("a lock has one holder at a time", () => {
  const path = scratchFile();
  const release = tryLock(path);
  expect(tryLock(path)).toBeUndefined();
  release();
  const again = tryLock(path);
  expect(again).toBeDefined();
  again();
});
