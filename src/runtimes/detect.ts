import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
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

export function isInstalled(command: string, path = process.env.PATH ?? ""): boolean {
  if (command.includes("/")) return isProgram(command);
  return path.split(delimiter).some((folder) => isProgram(join(folder, command)));
}

export function isSignedIn({ loginFiles }: CliFacts): boolean {
  return Object.entries(loginFiles).some(([file, sign]) => readTextFile(join(homedir(), file))?.includes(sign));
}
