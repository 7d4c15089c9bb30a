import { closeSync, fstatSync, mkdirSync, openSync, renameSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { pino } from "pino";
import type { Redactor } from "../config/secrets.ts";
import type { Logger } from "../core/log.ts";

const MAX_LOG_BYTES = 10 * 2 ** 20;

/** Appends to a file and keeps one older one beside it, so that logs stay under twice the limit. */
class RotatingFile {
  readonly #path: string;
  #descriptor: number;
  #sizeBytes: number;

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    this.#path = path;
    this.#descriptor = openSync(path, "a", 0o600);
    this.#sizeBytes = fstatSync(this.#descriptor).size;
  }

  write(line: string): void {
    try {
      if (this.#sizeBytes > MAX_LOG_BYTES) this.#rotate();
      this.#sizeBytes += writeSync(this.#descriptor, line);
    } catch {
      // A full disk must not take the gateway down, and there is nowhere left to report it.
    }
  }

  #rotate(): void {
    this.#sizeBytes = 0;
    renameSync(this.#path, `${this.#path}.1`);
    const previous = this.#descriptor;
    this.#descriptor = openSync(this.#path, "a", 0o600);
    closeSync(previous);
  }
}

/** Turns one JSON line into what a person reads. */
export async function loadPrettifier(timeFormat = "HH:MM:ss"): Promise<(line: string) => string> {
  const { prettyFactory } = await import("pino-pretty");
  return prettyFactory({
    colorize: process.stdout.isTTY === true,
    singleLine: true,
    translateTime: `SYS:${timeFormat}`,
  });
}

/** Logs JSON lines to the file, and with `echo` to standard output too: pretty on a terminal. No line holds a secret. */
export async function createLogger(options: { path: string; echo: boolean; redactor: Redactor }): Promise<Logger> {
  const { path, echo, redactor } = options;
  const file = new RotatingFile(path);
  const format = echo && process.stdout.isTTY ? await loadPrettifier() : (line: string) => line;
  const wanted = process.env.LOG_LEVEL?.toLowerCase() ?? "";
  const level = wanted === "silent" || wanted in pino.levels.values ? wanted : "info";
  const write = (raw: string) => {
    const line = redactor.hideInJson(raw);
    file.write(line);
    if (echo) process.stdout.write(format(line));
  };
  return pino({ level, base: undefined }, { write });
}
