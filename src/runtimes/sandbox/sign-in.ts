// Lends a CLI its owner's sign-in. Nothing is ever copied back.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { readTextFile } from "../../core/files.ts";
import type { Launch } from "../../core/runtime.ts";
import { outsideEnvironment } from "../environment.ts";

/** Below the user's home: the sign-in, and the settings that choose the model. */
const LENT_FILES: Record<string, string[]> = {
  claude: [".claude/.credentials.json"],
  codex: [".codex/auth.json", ".codex/config.toml"],
  gemini: [".gemini/oauth_creds.json", ".gemini/settings.json"],
  copilot: [".copilot/config.json"],
  opencode: [".local/share/opencode/auth.json", ".config/opencode/opencode.json"],
  pi: [".pi/agent/auth.json", ".pi/agent/models.json", ".pi/agent/settings.json"],
  devin: [".local/share/devin/credentials.toml"],
};

/** Variables that move a folder out of the home. Inside the sandbox they are unset. */
export const MOVED_FOLDERS = {
  CLAUDE_CONFIG_DIR: ".claude/",
  CODEX_HOME: ".codex/",
  COPILOT_HOME: ".copilot/",
  PI_CODING_AGENT_DIR: ".pi/agent/",
  XDG_CONFIG_HOME: ".config/",
  XDG_DATA_HOME: ".local/share/",
  XDG_STATE_HOME: ".local/state/",
};

/** A refresh token works once: used in the sandbox, it would sign the owner out. It also lasts, if it is stolen. */
const REFRESH_TOKEN = /("refresh(?:_?token)?"\s*:\s*)"[^"]*"/gi;

function sourceOf(file: string, env: Launch["env"]): string {
  for (const [variable, folder] of Object.entries(MOVED_FOLDERS)) {
    if (env[variable] && file.startsWith(folder)) return join(env[variable], file.slice(folder.length));
  }
  return join(env.HOME ?? homedir(), file);
}

/** The name and address for commits, without the rest of git's settings, which may hold tokens. */
async function gitIdentity(env: Launch["env"]): Promise<string> {
  const args = ["config", "--global", "--get-regexp", "^user\\.(name|email)$"];
  const { stdout } = await promisify(execFile)("git", args, { env }).catch(() => ({ stdout: "" }));
  return `[user]\n${stdout.replace(/^user\.(\w+) (.*)$/gm, (_, key, value) => `${key} = ${JSON.stringify(value)}`)}`;
}

/** Fills a folder that the sandbox copies to its home. We never write there ourselves: it may hold planted links. */
export async function lendSignIn(folder: string, env: Launch["env"], runtime = ""): Promise<void> {
  const files = LENT_FILES[runtime] ?? [];
  const texts = new Map(files.map((file) => [file, readTextFile(sourceOf(file, env))]));
  texts.set(".gitconfig", await gitIdentity(outsideEnvironment(env)));
  rmSync(folder, { recursive: true, force: true });
  for (const [file, text] of texts) {
    if (text === undefined) continue;
    mkdirSync(dirname(join(folder, file)), { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, file), text.replace(REFRESH_TOKEN, '$1""'), { mode: 0o600 });
  }
}
