import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createLogger } from "./logger.ts";

const MB = 2 ** 20;

test("the log levels off at two files, and keeps its newest lines", async () => {
  const folder = mkdtempSync(join(tmpdir(), "trunkline-log-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "gateway.log");
  const log = await createLogger({ path, echo: false, redactor: { hideInJson: (line) => line } });
  for (let line = 1; line <= 35; line++) log.info(`${"x".repeat(MB)} line ${line}`);

  expect(readdirSync(folder).sort()).toEqual(["gateway.log", "gateway.log.1"]);
  for (const file of [path, `${path}.1`]) expect(statSync(file).size).toBeLessThan(12 * MB);
  expect(readFileSync(path, "utf8").slice(-20)).toContain("line 35");
});
