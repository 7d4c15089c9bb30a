import type { Usage } from "../../core/runtime.ts";
import type { ModelUsage, Result } from "./protocol.ts";

type Totals = Required<Usage>;

function totalOf(byModel: Record<string, ModelUsage> = {}): Totals {
  const sum = (key: keyof ModelUsage) => Object.values(byModel).reduce((total, each) => total + (each[key] ?? 0), 0);
  return {
    inputTokens: sum("inputTokens") + sum("cacheReadInputTokens") + sum("cacheCreationInputTokens"),
    outputTokens: sum("outputTokens"),
    cachedTokens: sum("cacheReadInputTokens"),
    costUsd: sum("costUSD"),
  };
}

function difference(later: Totals, earlier: Totals): Totals {
  const of = (key: keyof Totals) => Math.max(0, later[key] - earlier[key]);
  return {
    inputTokens: of("inputTokens"),
    outputTokens: of("outputTokens"),
    cachedTokens: of("cachedTokens"),
    costUsd: of("costUsd"),
  };
}

/** Turns the session's running totals, which carry on across a resume, into increments. */
export class UsageMeter {
  #reported: Totals | undefined;
  #latest: Totals | undefined;

  /** Give it every result, so that what the CLI spends between turns is counted too. */
  read(result: Result): void {
    if (Object.keys(result.modelUsage ?? {}).length === 0) return;
    this.#latest = totalOf(result.modelUsage);
    this.#reported ??= difference(this.#latest, totalOf(result.model_usage_since_last_result ?? result.modelUsage));
  }

  /** What was spent since the last call, if anything. */
  take(): Usage | undefined {
    if (!this.#latest || !this.#reported) return undefined;
    const usage = difference(this.#latest, this.#reported);
    this.#reported = this.#latest;
    return usage.inputTokens + usage.outputTokens > 0 ? usage : undefined;
  }
}
