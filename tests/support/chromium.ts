import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
}

function launchOptions() {
  const executablePath = findChromium();
  if (!executablePath)
    throw new Error("There is no `chromium` on the PATH. Install it, as with `apt install chromium`.");
  return { executablePath, args: FLAGS };
}

export const launchChromium = () => chromium.launch(launchOptions());

export const launchChromiumProfile = (folder: string) => chromium.launchPersistentContext(folder, launchOptions());
