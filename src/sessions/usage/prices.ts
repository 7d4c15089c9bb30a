import type { Config } from "../../config/config.ts";
import type { TurnUsage } from "../../core/turn.ts";

type Price = Config["usage"]["prices"][string];

/** A mid-priced model's, so that a cap in money also holds where nothing is known. */
const ASSUMED_PRICE: Price = { input: 3, output: 15 };

function priceOf({ usage: { prices } }: Config, model: string | null): Price {
  const [longest = "default"] = Object.keys(prices)
    .filter((start) => model?.toLowerCase().startsWith(start.toLowerCase()))
    .sort((a, b) => b.length - a.length);
  return prices[longest] ?? ASSUMED_PRICE;
}

/** With a cost in any case: the runtime's own, or else an estimate. */
export function priced(config: Config, model: string | null, usage: TurnUsage): TurnUsage {
  if (usage.costUsd !== undefined) return usage;
  const { input, output, cached = input / 10 } = priceOf(config, model);
  const { inputTokens, outputTokens, cachedTokens = 0 } = usage;
  const costUsd = ((inputTokens - cachedTokens) * input + cachedTokens * cached + outputTokens * output) / 1e6;
  return { ...usage, costUsd, estimated: usage.estimated ?? "cost" };
}

export function formatAmount(unit: "tokens" | "usd", amount: number): string {
  if (unit === "usd") return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
  return `${String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ",")} tokens`;
}
