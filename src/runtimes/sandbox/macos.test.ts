// What can be checked of the macOS side anywhere: the library's profile for our rules, and our start script.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { putFiles } from "../../../tests/support/real-clis.ts";
import { withPinnedFolder } from "../../core/pinned.ts";
import { fileRules } from "./folders.ts";
import { startScript } from "./script.ts";

function setUp() {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  const home = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-")));
  onTestFinished(() => {
    platform.mockRestore();
    rmSync(home, { recursive: true });
  });
  putFiles(home, { "work/inner/note": "", "state/old": "", "cache/old": "", "lent/.gitconfig": "[user]" });
  const [workspace, stateFolder, cacheFolder] = ["work", "state", "cache"].map((name) => join(home, name));
  const hidden = [home, workspace, join(workspace, "inner")];
  return {
    home,
    workspace,
    plan: { stateFolder, cacheFolder, repository: workspace, hidden, readable: [], hosts: [] },
  };
}

test("the workspace is readable and cannot be replaced, and another one inside it cannot be written", () => {
  const { home, workspace, plan } = setUp();
  const rules = fileRules(plan, { workspace, alsoWritable: [], handed: [], program: "/bin/sh", path: "" });
  const command = wrapCommandWithSandboxMacOS({
    command: "true",
    needsNetworkRestriction: true,
    readConfig: { denyOnly: rules.denyRead, allowWithinDeny: rules.allowRead },
    writeConfig: { allowOnly: rules.allowWrite, denyWithinAllow: rules.denyWrite },
  });
  const lastRule = (operation, filter) =>
    command.split(/\n(?=\()/).findLast((rule) => rule.split("\n")[0].includes(operation) && rule.includes(filter));
  expect(lastRule("file-read*", `(subpath "${home}")`)).toMatch(/^\(deny/);
  expect(lastRule("file-read*", `(subpath "${workspace}")`)).toMatch(/^\(allow/);
  expect(lastRule("file-write*", `(subpath "${workspace}/inner")`)).toMatch(/^\(deny/);
  expect(lastRule("file-write-create", `(literal "${plan.stateFolder}")`)).toMatch(/^\(deny/);
});

test("a program starts with its own home and temporary folder, and sends loopback to the proxy", () => {
  const { home, plan } = setUp();
  const words = ["sh", "-c", 'cat ~/.gitconfig; ls -d "$TMPDIR"; echo "($no_proxy)"'];
  const script = startScript(plan, { words, env: {}, paths: [], ports: [18800], lentFolder: join(home, "lent") });
  const env = { PATH: process.env.PATH, no_proxy: "localhost" };
  expect(execFileSync("bash", ["--norc", "-c", script], { env, encoding: "utf8" })).toBe(
    `[user]${home}/state/tmp\n()\n`,
  );
});

test("a pinned folder is written to, and the working folder is put back", () => {
  const { workspace } = setUp();
  const before = process.cwd();
  withPinnedFolder(workspace, (folder) => writeFileSync(join(folder, "made"), folder));
  expect([readFileSync(join(workspace, "made"), "utf8"), process.cwd()]).toEqual([".", before]);
});
