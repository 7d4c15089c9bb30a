import type { FailureKind } from "../../core/runtime.ts";

interface RetryLimits {
  retries: number;
  retryDelaySeconds: number;
}

/** The wait before another attempt, given this turn's failures so far, or undefined to give up. */
export function planRetry(failures: { kind: FailureKind }[], acted: boolean, limits: RetryLimits): number | undefined {
  if (acted) return undefined;
  const kind = failures.at(-1)?.kind;
  const earlier = failures.filter((failure) => failure.kind === kind).length - 1;
  // One fresh start answers these. A second failure of the kind is no accident.
  if (kind === "lost-session" || kind === "crash") return earlier === 0 ? 0 : undefined;
  if (kind === "lost-worker") return earlier <= limits.retries ? 0 : undefined;
  if (kind === "transient" && earlier < limits.retries) return limits.retryDelaySeconds * 1000 * 2 ** earlier;
  return undefined;
}
