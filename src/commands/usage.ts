import { addDays } from "../core/calendar.ts";
import type { Command, CommandCall } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { escapeMarkdown } from "../core/markdown.ts";
import { plural } from "../core/text.ts";
import type { Pipeline } from "../sessions/index.ts";
import { describeCap, describeStop } from "../sessions/usage/budgets.ts";
import type { Totals } from "../sessions/usage/ledger.ts";
import { formatAmount } from "../sessions/usage/prices.ts";

type Parts = Pick<Pipeline, "ledger" | "budgets">;

function describeTotals({ turns, tokens, costUsd, estimatedTokens, estimatedUsd }: Totals): string {
  const amounts = [
    `${estimatedTokens > 0 ? "about " : ""}${formatAmount("tokens", tokens)}`,
    `${estimatedUsd > 0 ? "about " : ""}${formatAmount("usd", costUsd)}`,
  ];
  return `${plural(turns, "turn")}, ${amounts.join(", ")}`;
}

/** Everyone's figures are for an owner in private. */
function report({ ledger, budgets }: Parts, { sender, origin }: CommandCall): string {
  const seesAll = sender.role === "owner" && !origin.group;
  const week = { fromDay: addDays(ledger.today, -6), user: seesAll ? undefined : sender.id };
  const total = ledger.total(week);
  const section = (column: "agent" | "user" | "day") => {
    const lines = [...ledger.by(column, week)].map(
      ([name, sum]) => `- ${escapeMarkdown(name)}: ${describeTotals(sum)}`,
    );
    return lines.length > 0 && `**By ${column}**\n${lines.join("\n")}`;
  };
  const caps = budgets
    .visibleTo(seesAll ? sender : { ...sender, role: "member" })
    .map((cap) => `- ${cap.state === "stopped" ? describeStop(cap) : describeCap(cap)}`);
  return [
    `${seesAll ? "The" : "Your"} last 7 days: ${describeTotals(total)}.`,
    section("agent"),
    seesAll && section("user"),
    section("day"),
    caps.length > 0 && `**Budgets**\n${caps.join("\n")}`,
    total.estimatedUsd + total.estimatedTokens > 0 && '"About" marks a figure that is estimated, not reported.',
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function usageCommand(parts: Parts): Command {
  return {
    name: "usage",
    usage: "[lift [budget]]",
    summary: "Show tokens, cost and budgets",
    repeatable: true,
    run(call) {
      const [verb, name] = call.args.split(/\s+/);
      if (!verb) return report(parts, call);
      if (verb.toLowerCase() !== "lift") throw new UserError("invalid", "Use `/usage`, or `/usage lift [budget]`.");
      return `Lifted. ${parts.budgets.lift(call.sender, name).map(describeCap).join(" ")}`;
    },
  };
}
