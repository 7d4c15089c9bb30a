import { once } from "node:events";
import { Worker } from "node:worker_threads";

interface Hit {
  /** Counted from zero. */
  line: number;
  text: string;
  /** The index of the last pattern that matches the line. */
  pattern: number;
}

// A string, so that it runs the same from the source and from the bundle.
const WORKER_SOURCE = `
const { parentPort } = process.getBuiltinModule("node:worker_threads");
parentPort.on("message", ({ patterns, content, limit }) => {
  const hits = [];
  for (const [line, text] of content.split("\\n").entries()) {
    const pattern = patterns.findLastIndex((each) => each.test(text));
    if (pattern !== -1 && hits.push({ line, text, pattern }) >= limit) break;
  }
  parentPort.postMessage(hits);
});`;

/** Runs patterns that others wrote on a thread of their own, where one that never ends can be stopped. */
export class Matcher {
  #worker: Worker | undefined;
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  /** One call at a time. */
  async matchLines(patterns: RegExp[], content: string, limit = Number.POSITIVE_INFINITY): Promise<Hit[]> {
    if (patterns.length === 0) return [];
    this.#worker ??= new Worker(WORKER_SOURCE, { eval: true, execArgv: [] });
    this.#worker.postMessage({ patterns, content, limit });
    const [hits] = await once(this.#worker, "message", { signal: this.#signal });
    return hits;
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }
}
