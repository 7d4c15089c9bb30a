import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { readTextFile } from "../core/files.ts";
import type { CliFacts } from "./catalog.ts";

/** Where each variable of a login file's path points when it is not set, below the user's home. */
const USUAL_FOLDERS: Record<string, string> = {
  CLAUDE_CONFIG_DIR: ".claude",
  CODEX_HOME: ".codex",
  COPILOT_HOME: ".copilot",
  GEMINI_CLI_HOME: ".",
  PI_CODING_AGENT_DIR: ".pi/agent",
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
};

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(command: string, path = process.env.PATH ?? ""): string | undefined {
  const places = command.includes("/") ? [command] : path.split(delimiter).map((folder) => resolve(folder, command));
  return places.find(isProgram);
}

export function isInstalled(command: string, path?: string): boolean {
  return findProgram(command, path) !== undefined;
}

/** The name of a key that the CLI takes from its own settings, whatever environment it is given. */
export function keyInSettings({ settingsFile, keyVariables }: CliFacts): string | undefined {
  const settings = (settingsFile && readTextFile(join(homedir(), settingsFile))) ?? "";
  return keyVariables.find((name) => new RegExp(`"${name}"\\s*:\\s*"[^"]`).test(settings));
}

export function isSignedIn(cli: CliFacts): boolean {
  if (keyInSettings(cli)) return true;
  return Object.entries(cli.loginFiles).some(([file, sign]) => {
    const path = file.replace(/^\$(\w+)/, (_, name: string) => process.env[name] || String(USUAL_FOLDERS[name]));
    return sign.test(readTextFile(resolve(homedir(), path)) ?? "");
  });
}
