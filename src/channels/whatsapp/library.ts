// Baileys depends on libsignal, which is under the GPL. So it is neither bundled nor a dependency of this package:
// it is installed into the home on request, and only its types may be imported.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { Home } from "../../config/home.ts";
import { messageOf, UserError } from "../../core/errors.ts";

export type Baileys = typeof import("baileys");

const BAILEYS_VERSION = "7.0.0-rc14";
const INSTALL_TIMEOUT_MS = 600_000;

const folderIn = (homeFolder: string) => join(homeFolder, "libraries", `baileys-${BAILEYS_VERSION}`);
const entryIn = (homeFolder: string) => join(folderIn(homeFolder), "node_modules/baileys/lib/index.js");

export function isWhatsAppInstalled(home: Pick<Home, "folder">): boolean {
  return existsSync(entryIn(home.folder));
}

/** Installs beside the final folder and then moves it, so that a running gateway never loads half of it. */
export async function installWhatsApp(home: Pick<Home, "folder">): Promise<void> {
  if (isWhatsAppInstalled(home)) return;
  const folder = folderIn(home.folder);
  const staging = `${folder}.partial`;
  const remove = (path: string) => rm(path, { recursive: true, force: true });
  await remove(staging);
  await mkdir(staging, { recursive: true, mode: 0o700 });
  const manifest = { private: true, dependencies: { baileys: BAILEYS_VERSION } };
  await writeFile(join(staging, "package.json"), JSON.stringify(manifest));
  const args = ["install", "--prefix", staging, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  try {
    await promisify(execFile)("npm", args, { cwd: staging, timeout: INSTALL_TIMEOUT_MS });
  } catch (cause) {
    await remove(staging);
    const fix = "Check that npm is on the PATH and can reach its registry.";
    throw new UserError("unavailable", `Baileys could not be installed. ${fix}\n${messageOf(cause)}`, { cause });
  }
  await remove(folder);
  await rename(staging, folder);
}

let isSignalMuted = false;

/** libsignal prints whole sessions to the console, private keys included, and has no switch for it. */
function muteSignal(): void {
  if (isSignalMuted) return;
  isSignalMuted = true;
  for (const level of ["info", "warn"] as const) {
    const print = console[level];
    console[level] = (...args: unknown[]) => {
      if (!/^(Closing|Opening|Removing old closed|Session already) /.test(String(args[0]))) print(...args);
    };
  }
}

/** Undefined while it is not installed. */
export async function loadBaileys(homeFolder: string): Promise<Baileys | undefined> {
  if (!isWhatsAppInstalled({ folder: homeFolder })) return undefined;
  muteSignal();
  return import(pathToFileURL(entryIn(homeFolder)).href);
}
