import { finished } from "node:stream/promises";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { clip, clipStart } from "../../core/text.ts";
import type { Child } from "./supervisor.ts";

/** Well above a message that carries several images. */
export const MAX_LINE_BYTES = 64 * 1024 * 1024;
const STDERR_TAIL_CHARS = 4000;
/** A descendant can hold the pipes open after the program itself has gone. */
const DRAIN_MS = 500;
const LINE_FEED = 0x0a;

export class LineTooLong extends Error {}

export interface LinesEnd {
  exitCode: number | null;
  /** Set when we ended the program: for an oversized line, or a message that the listener threw on. */
  error?: unknown;
  /** The last of its standard error, and of any output that was not JSON. For the log, never for a chat. */
  stderrTail: string;
}

/** Talks to a program that reads and writes one JSON object per line. Only LF ends a line: JSON may hold U+2028. */
export class JsonLines<Message> {
  /** Resolves after the last message has been delivered and the program's whole tree is gone. */
  readonly ended: Promise<LinesEnd>;
  readonly #child: Child;
  readonly #onMessage: (message: Message) => void;
  #pieces: Buffer[] = [];
  #lineBytes = 0;
  #stderrTail = "";
  #error: unknown;

  constructor(child: Child, onMessage: (message: Message) => void) {
    this.#child = child;
    this.#onMessage = onMessage;
    child.process.stderr.setEncoding("utf8").on("data", (text: string) => this.#note(text));
    child.process.stdout.on("data", (chunk: Buffer) => {
      try {
        if (!this.#error) this.#read(chunk);
      } catch (error) {
        this.#error = error;
        this.#pieces = [];
        void child.stop();
      }
    });
    this.ended = this.#waitForEnd();
  }

  send(message: object): void {
    this.#child.process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #read(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      this.#keep(chunk.subarray(start, end));
      const line = Buffer.concat(this.#pieces).toString();
      this.#pieces = [];
      this.#lineBytes = 0;
      this.#deliver(line);
      start = end + 1;
    }
    this.#keep(chunk.subarray(start));
  }

  #keep(piece: Buffer): void {
    this.#lineBytes += piece.length;
    if (this.#lineBytes > MAX_LINE_BYTES) throw new LineTooLong(`A line of output passed ${MAX_LINE_BYTES} bytes`);
    this.#pieces.push(piece);
  }

  #deliver(line: string): void {
    const message = parseObject(line);
    if (message && !Array.isArray(message)) this.#onMessage(message as Message);
    // Wrapper scripts print banners.
    else this.#note(`${clip(line, STDERR_TAIL_CHARS)}\n`);
  }

  #note(text: string): void {
    this.#stderrTail = clipStart(this.#stderrTail + text, STDERR_TAIL_CHARS);
  }

  async #waitForEnd(): Promise<LinesEnd> {
    const { stdout, stderr } = this.#child.process;
    const drained = Promise.allSettled([finished(stdout), finished(stderr)]);
    const exitCode = await this.#child.exited;
    await this.#child.stop();
    await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
    // After a stall the timer comes first, and what is in the pipes is read only in the step that follows it.
    await setImmediate();
    stdout.destroy();
    stderr.destroy();
    return { exitCode, error: this.#error, stderrTail: this.#stderrTail };
  }
}

/** Undefined unless the text is a JSON object, or a list. */
export function parseObject(json: string): object | undefined {
  try {
    return /^\s*[[{]/.test(json) ? JSON.parse(json) : undefined;
  } catch {
    return undefined;
  }
}
