import type { Usage } from "../../core/runtime.ts";

/** For CLIs that report running totals. */
export function usageSince(earlier: Usage, later: Usage): Usage {
  const grown = (key: keyof Usage) => Math.max((later[key] ?? 0) - (earlier[key] ?? 0), 0);
  return {
    inputTokens: grown("inputTokens"),
    outputTokens: grown("outputTokens"),
    cachedTokens: grown("cachedTokens"),
    costUsd: later.costUsd === undefined ? undefined : grown("costUsd"),
  };
}
