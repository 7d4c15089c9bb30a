import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { readTextFile } from "../core/files.ts";
import type { CliFacts } from "./catalog.ts";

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

export function isSignedIn({ loginFiles }: CliFacts): boolean {
  return Object.entries(loginFiles).some(([file, sign]) => readTextFile(join(homedir(), file))?.includes(sign));
}
