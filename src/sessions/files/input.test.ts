import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Store } from "../../store/store.ts";
import { Attachments, attachmentSchema } from "../../workspaces/attachments.ts";
import { keepIfTaken } from "./input.ts";

test("a refused message takes its own files with it, and its folder only if nothing else needs that", async () => {
  const folder = mkdtempSync(join(tmpdir(), "attachments-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const store = new Store(":memory:");
  store.migrate([attachmentSchema]);
  const attachments = new Attachments(store, folder);
  const parts = { attachments, sessions: new Map([["begun", {}]]) };
  const save = (sessionId) => attachments.save({ sessionId, sender: { id: "ana" } }, "a", [Buffer.from("x")]);
  function refuse() {
    throw new Error("refused");
  }

  const kept = await save("beginning");
  for (const id of ["begun", "beginning", "new"]) {
    await expect(keepIfTaken(parts, id, [() => save(id)], refuse)).rejects.toThrow("refused");
  }
  expect(readdirSync(attachments.folderOf("begun"))).toEqual([]);
  expect(readdirSync(attachments.folderOf("beginning"))).toEqual([`${kept.id}-a`]);
  expect(readdirSync(folder)).toHaveLength(2);
});
