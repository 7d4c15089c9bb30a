import { setTimeout as sleep } from "node:timers/promises";

/** Far more than any backoff, on a loaded machine too. Only a run that fails ever waits this long. */
const PATIENCE_MS = 240_000;

/** Tries until the attempt gives something. One that throws is tried again: the gateway is often down. */
export async function until(what: string | (() => string), attempt, everyMs = 100) {
  const deadlineMs = performance.now() + PATIENCE_MS;
  let cause: unknown;
  while (performance.now() < deadlineMs) {
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(everyMs);
  }
  throw new Error(`Waited in vain for ${typeof what === "string" ? what : what()}`, { cause });
}
