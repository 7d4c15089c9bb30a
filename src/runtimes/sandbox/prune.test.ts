import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { putFiles } from "../../../tests/support/real-clis.ts";
import { pruneFolders } from "./prune.ts";

test("an old folder goes, read-only parts and all, and what it links to is left alone", async () => {
  const root = mkdtempSync(join(tmpdir(), "trunkline-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  putFiles(root, { "old/cache/file": "", "new/file": "" });
  symlinkSync(join(root, "new/file"), join(root, "old/link"));
  chmodSync(join(root, "new/file"), 0o400);
  chmodSync(join(root, "old/cache"), 0o500);
  utimesSync(join(root, "old"), 1, 1);
  await pruneFolders(root, 2000);
  expect([readdirSync(root), statSync(join(root, "new/file")).mode & 0o777]).toEqual([["new"], 0o400]);
});
