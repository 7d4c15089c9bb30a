import type { Usage } from "../../core/runtime.ts";
import { usageSince } from "../driver/usage.ts";
import type { ModelUsage, Result } from "./protocol.ts";

function totalOf(byModel: Record<string, ModelUsage> = {}): Usage {
  const sum = (key: keyof ModelUsage) => Object.values(byModel).reduce((total, each) => total + (each[key] ?? 0), 0);
  return {
    inputTokens: sum("inputTokens") + sum("cacheReadInputTokens") + sum("cacheCreationInputTokens"),
    outputTokens: sum("outputTokens"),
    cachedTokens: sum("cacheReadInputTokens"),
    costUsd: sum("costUSD"),
  };
}

/** Turns the session's running totals, which carry on across a resume, into increments. */
export class UsageMeter {
  #reported: Usage | undefined;
  #latest: Usage | undefined;

  /** Give it every result, so that what the CLI spends between turns is counted too. */
  read(result: Result): void {
    if (Object.keys(result.modelUsage ?? {}).length === 0) return;
    this.#latest = totalOf(result.modelUsage);
    this.#reported ??= usageSince(totalOf(result.model_usage_since_last_result ?? result.modelUsage), this.#latest);
  }

  /** What was spent since the last call, if anything. */
  take(): Usage | undefined {
    if (!this.#latest || !this.#reported) return undefined;
    const usage = usageSince(this.#reported, this.#latest);
    this.#reported = this.#latest;
    return usage;
  }
}
