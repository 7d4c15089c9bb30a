import { z } from "zod";
import { addDays } from "../../core/calendar.ts";
import type { Principal } from "../../core/principal.ts";
import type { Pipeline } from "../../sessions/index.ts";
import type { Totals, UsageFilter } from "../../sessions/usage/ledger.ts";
import { presenter } from "../present.ts";
import { type Route, route } from "../route.ts";

type Parts = Pick<Pipeline, "ledger" | "budgets">;

const totals = z.object({
  turns: z.number(),
  tokens: z.number(),
  input_tokens: z.number().describe("Includes the cached ones."),
  output_tokens: z.number(),
  cached_tokens: z.number(),
  cost_usd: z.number(),
  estimated_tokens: z.number().describe("The part of `tokens` that no runtime reported."),
  estimated_usd: z.number().describe("The part of `cost_usd` that no runtime reported."),
});
const byName = z.record(z.string(), totals);
const summary = z.object({ days: z.number(), since: z.string(), total: totals, agents: byName, users: byName });
const budget = z.object({
  subject: z.string().describe("`agent:<key>`, `user:<key>` or `unattended`."),
  period: z.enum(["daily", "monthly"]),
  unit: z.enum(["tokens", "usd"]),
  limit: z.number(),
  spent: z.number(),
  state: z.enum(["ok", "warning", "stopped"]),
});
export const usageReport = summary.extend({
  runtimes: byName,
  daily: z.array(totals.extend({ day: z.string() })),
  budgets: z.array(budget),
});

const viewTotals = presenter(totals);
const viewCap = presenter(budget);
const NOTHING_SPENT = Object.fromEntries(Object.keys(totals.shape).map((key) => [key, 0])) as z.input<typeof totals>;

function viewEach(sums: Map<string, Totals>): z.input<typeof byName> {
  return Object.fromEntries([...sums].map(([name, sum]) => [name, viewTotals(sum)]));
}

function filterFor({ ledger }: Parts, viewer: Principal, days: number): UsageFilter {
  return { fromDay: addDays(ledger.today, 1 - days), user: viewer.role === "owner" ? undefined : viewer.id };
}

export function usageSummary(parts: Parts, viewer: Principal, days = 7): z.input<typeof summary> {
  const { ledger } = parts;
  const filter = filterFor(parts, viewer, days);
  return {
    days,
    since: filter.fromDay,
    total: viewTotals(ledger.total(filter)),
    agents: viewEach(ledger.by("agent", filter)),
    users: viewEach(ledger.by("user", filter)),
  };
}

export function usageRoutes(parts: Parts): Route[] {
  const { ledger, budgets } = parts;
  return [
    route("GET /usage", {
      summary: "Tokens and cost of the last seven days: everyone's for an owner, else the caller's",
      access: "user",
      reply: summary,
      handle: ({ principal }) => usageSummary(parts, principal),
    }),
    route("GET /api/v1/usage", {
      summary: "Usage with an entry for each day, and the state of the budgets",
      access: "user",
      query: z.object({ days: z.coerce.number().int().min(1).max(366).default(30) }),
      reply: usageReport,
      handle({ principal, query: { days } }) {
        const filter = filterFor(parts, principal, days);
        const byDay = viewEach(ledger.by("day", filter));
        const series = Array.from({ length: days }, (_, index) => addDays(filter.fromDay, index));
        return {
          ...usageSummary(parts, principal, days),
          runtimes: viewEach(ledger.by("runtime", filter)),
          daily: series.map((day) => ({ day, ...(byDay[day] ?? NOTHING_SPENT) })),
          budgets: budgets.visibleTo(principal).map(viewCap),
        };
      },
    }),
    route("POST /api/v1/usage/lift", {
      summary: "Grant a used-up budget its amount once more. Without a subject, all of them",
      access: "owner",
      body: z.object({ subject: z.string().optional() }),
      reply: z.object({ budgets: z.array(budget) }),
      handle: ({ principal, body }) => ({ budgets: budgets.lift(principal, body.subject).map(viewCap) }),
    }),
  ];
}
