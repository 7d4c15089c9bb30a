// Lets one of the gateway's tools outlast a CLI's patience. Before the CLI would give up, the model is told to call
// again, and that call goes on waiting for the first one's result.
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolResult } from "../core/runtime.ts";

/** In it an MCP client says how many seconds it waits for a tool. */
export const TOOL_WAIT_HEADER = "Trunkline-Tool-Wait";
/** The share of that time after which it is answered. */
const ANSWERED_AFTER = 0.9;
/** How long a result is kept for a model that has yet to call again. */
const KEPT_MS = 120_000;
const STILL_WAITING =
  "Still waiting. Call this tool again now, with the same input, to go on waiting. It runs only once.";

export class LongCalls {
  readonly #outlasting = new Map<string, Promise<ToolResult>>();

  /** `key` is the same for a call and its repetitions. */
  async run(key: string, waitSeconds: number, call: () => Promise<ToolResult>): Promise<ToolResult> {
    const result = this.#outlasting.get(key) ?? call();
    this.#outlasting.delete(key);
    const answered = new AbortController();
    const patience = sleep(waitSeconds * 1000 * ANSWERED_AFTER, undefined, { signal: answered.signal });
    const inTime = await Promise.race([result, patience]).finally(() => answered.abort());
    if (inTime) return inTime;

    this.#outlasting.set(key, result);
    void Promise.allSettled([result]).then(async () => {
      await sleep(KEPT_MS, undefined, { ref: false });
      if (this.#outlasting.get(key) === result) this.#outlasting.delete(key);
    });
    return { text: STILL_WAITING };
  }
}
