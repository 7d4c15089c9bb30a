import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Store } from "../store/store.ts";
import { Attachments, attachmentSchema } from "./attachments.ts";

const GB = 2 ** 30;
const ANA = { id: "ana", role: "member" };
const OWNER = { id: "olga", role: "owner" };

function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "attachments-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const store = new Store(":memory:");
  store.migrate([attachmentSchema]);
  const attachments = new Attachments(store, folder);
  const save = (sessionId, sender, bytes) => attachments.save({ sessionId, sender }, "a", [Buffer.alloc(bytes)]);
  async function fill(sessionId, sender, bytes) {
    store.run("UPDATE attachments SET sizeBytes = ? WHERE id = ?", bytes, (await save(sessionId, sender, 1)).id);
  }
  return { attachments, save, fill };
}

async function refusalsOf(saves) {
  return (await Promise.allSettled(saves)).flatMap(({ reason }) => reason?.message ?? []);
}

test("files that arrive at once share a conversation's room", async () => {
  const { attachments, save, fill } = setUp();
  await fill("s", OWNER, GB - 300);
  const refusals = await refusalsOf(Array.from({ length: 5 }, () => save("s", OWNER, 100)));
  expect(refusals).toEqual(Array(2).fill(expect.stringContaining("1 GB")));
  expect(readdirSync(attachments.folderOf("s"))).toHaveLength(4);
});

test("all but owners have a quota over all conversations, which deleting one frees", async () => {
  const { attachments, save, fill } = setUp();
  for (const sender of [ANA, OWNER]) {
    for (const name of ["a", "b"]) await fill(sender.id + name, sender, GB - 50);
  }
  expect(await refusalsOf([save("c", ANA, 100), save("d", ANA, 100)])).toEqual([expect.stringContaining("2 GB")]);
  expect(await refusalsOf([save("c", OWNER, 1000), save("c", { ...ANA, id: "ben" }, 1000)])).toEqual([]);
  attachments.removeAllOf("anaa");
  expect((await save("d", ANA, 1000)).sizeBytes).toBe(1000);
});
