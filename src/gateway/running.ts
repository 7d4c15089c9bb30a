// gateway.json: how commands find the running gateway.
import type { Home } from "../config/home.ts";
import { readTextFile, writeFileAtomically } from "../core/files.ts";
import { findProcess } from "../runtimes/process/table.ts";

export interface Running {
  pid: number;
  /** Tells the gateway from a later process with its pid. */
  started?: string;
  url: string;
}

export function writeRunning(home: Home, url: string): void {
  const running: Running = { pid: process.pid, started: findProcess(process.pid)?.started, url };
  writeFileAtomically(home.running, JSON.stringify(running));
}

export function isAlive({ pid, started }: Running): boolean {
  return started !== undefined && findProcess(pid)?.started === started;
}

/** Undefined for a file that a crash left behind: its pid and its port may be someone else's by now. */
export function readRunning(home: Home): Running | undefined {
  const text = readTextFile(home.running) ?? "{}";
  try {
    const running: Running = JSON.parse(text);
    return isAlive(running) ? running : undefined;
  } catch {
    return undefined;
  }
}
