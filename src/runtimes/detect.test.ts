import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { putFiles } from "../../tests/support/real-clis.ts";
import { catalog } from "./catalog.ts";
import { isSignedIn } from "./detect.ts";

const geminiSettings = (selectedType) => ({ ".gemini/settings.json": { security: { auth: { selectedType } } } });

it.each([
  ["codex", { ".codex/auth.json": { auth_mode: "chatgpt" } }, true],
  ["codex", { ".codex/config.toml": '# model_provider = "own"' }, false],
  ["claude", { "moved/.credentials.json": { claudeAiOauth: {} } }, true],
  ["gemini", geminiSettings("oauth-personal"), true],
  ["gemini", geminiSettings("gemini-api-key"), false],
  ["opencode", { ".config/opencode/opencode.jsonc": { provider: {} } }, true],
  ["copilot", { ".copilot/config.json": { loggedInUsers: [{ login: "me" }] } }, true],
  ["copilot", { ".copilot/config.json": { trustedFolders: ["/src/login"] } }, false],
  ["pi", { ".pi/agent/auth.json": {} }, false],
])("%s with %j is signed in: %s", (name, files, expected) => {
  const home = mkdtempSync(join(tmpdir(), "trunkline-detect-"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  putFiles(home, files);
  for (const variable of Object.keys(process.env).filter((each) => /_(HOME|DIR)$/.test(each))) vi.stubEnv(variable, "");
  vi.stubEnv("HOME", home).stubEnv("CLAUDE_CONFIG_DIR", join(home, "moved"));
  expect(isSignedIn(catalog[name].cli)).toBe(expected);
});
