import type { Config } from "../config/config.ts";
import { type ConfigChange, editConfig } from "../config/edit.ts";
import { createHome, locateHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { saveSecret } from "../config/save-secret.ts";
import { writeFirstConfig } from "../gateway/first-config.ts";

export function readConfig(): Config {
  return loadConfig(locateHome()).config;
}

/** A running gateway follows the save. */
export function saveConfig(changes: ConfigChange[]): void {
  const home = locateHome();
  createHome(home);
  // Or the first start would find a file, and not look for this machine's CLIs.
  writeFirstConfig(home);
  if (changes.length > 0) editConfig(home, changes);
}

export function variableName(words: string): string {
  return words.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&");
}

/** Puts a secret in `.env` under a name made from these words, and returns the reference to write in the config. */
export function keepSecret(words: string, value: string): string {
  return saveSecret(locateHome(), variableName(words), value);
}
