import type { Config } from "../config/config.ts";
import { type ConfigChange, editConfig } from "../config/edit.ts";
import { createHome, locateHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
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
