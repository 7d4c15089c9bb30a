import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { UserError } from "../core/errors.ts";
import { resolveSendable } from "./sendable.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "sendable-")));
const workspace = join(root, "work");
const where = { workspace, home: join(workspace, "gateway") };
afterAll(() => rmSync(root, { recursive: true }));

for (const name of ["../marker", "out/report.pdf", "CLAUDE.md", ".env", ".git/config", "gateway/config.jsonc"]) {
  mkdirSync(dirname(join(workspace, name)), { recursive: true });
  writeFileSync(join(workspace, name), "text");
}
const LINKS = {
  latest: "out/report.pdf",
  escape: "../marker",
  notes: ".env",
  remote: ".git/config",
  loop: "loop",
};
for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, join(workspace, name));
execFileSync("mkfifo", [join(workspace, "pipe")]);

it.each([
  ["out/report.pdf", "out/report.pdf"],
  [join(workspace, "out/report.pdf"), "out/report.pdf"],
  ["latest", "out/report.pdf"],
  ["CLAUDE.md", "CLAUDE.md"],
])("sends %s", (path, real) => {
  expect(resolveSendable(path, where)).toBe(join(workspace, real));
});

it("sends from a workspace inside the gateway's home", () => {
  expect(resolveSendable("latest", { workspace, home: root })).toBe(join(workspace, "out/report.pdf"));
});

it.each([
  [join(root, "marker"), "outside the workspace"],
  ["../marker", "outside the workspace"],
  ["../missing", "outside the workspace"],
  ["escape", "outside the workspace"],
  ["~/marker", "outside the workspace"],
  [".env", "secrets"],
  ["notes", "secrets"],
  [".git/config", "git's own files"],
  ["remote", "git's own files"],
  ["gateway/config.jsonc", "belongs to the gateway"],
  ["missing.txt", "no file"],
  ["out", "not a regular file"],
  ["pipe", "not a regular file"],
  ["loop", "links"],
  ["a\0b", "cannot be examined"],
])("refuses %j", (path, reason) => {
  expect(() => resolveSendable(path, where)).toThrow(UserError);
  expect(() => resolveSendable(path, where)).toThrow(reason);
});
