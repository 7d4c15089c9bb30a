import { mayUseAgent, requireOwner } from "../../access/users.ts";
import type { Agent, ConfigSource } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import type { Turn } from "../../core/turn.ts";
import type { Schema, Store } from "../../store/store.ts";
import type { Ledger, UsageFilter } from "./ledger.ts";
import { formatAmount } from "./prices.ts";

export const budgetMarkSchema: Schema = {
  name: "budget_marks",
  steps: [
    `CREATE TABLE budget_marks (
      subject TEXT NOT NULL,
      kind TEXT NOT NULL,
      fromDay TEXT NOT NULL,
      liftedAt REAL NOT NULL,
      told TEXT,
      PRIMARY KEY (subject, kind)
    ) STRICT, WITHOUT ROWID`,
  ],
};

const WARNING_SHARE = 0.8;
const KINDS = [
  { kind: "dailyTokens", period: "daily", unit: "tokens" },
  { kind: "monthlyTokens", period: "monthly", unit: "tokens" },
  { kind: "dailyUsd", period: "daily", unit: "usd" },
  { kind: "monthlyUsd", period: "monthly", unit: "usd" },
] as const;

export type Cap = (typeof KINDS)[number] & {
  /** `agent:<key>`, `user:<key>` or `unattended`. */
  subject: string;
  /** The period's first day. */
  fromDay: string;
  /** The configured cap, counted from where an owner last lifted it. */
  limit: number;
  spent: number;
  state: "ok" | "warning" | "stopped";
};

interface Subject {
  name: string;
  budget: Agent["budget"] | undefined;
  filter: Omit<UsageFilter, "fromDay">;
}

export function describeCap({ subject, period, unit, spent, limit }: Cap): string {
  const who = subject === "unattended" ? "Unattended work" : `The ${subject.replace(":", " ")}`;
  return `${who} has used ${formatAmount(unit, spent)} of its ${period} budget of ${formatAmount(unit, limit)}.`;
}

export function describeStop(cap: Cap): string {
  const until = cap.period === "daily" ? "tomorrow" : "next month";
  return `${describeCap(cap)} It is stopped until ${until}, or until an owner sends \`/usage lift ${cap.subject}\`.`;
}

/** The configured caps, held against the ledger. */
export class Budgets {
  readonly #store: Store;
  readonly #config: ConfigSource;
  readonly #ledger: Ledger;

  constructor(store: Store, config: ConfigSource, ledger: Ledger) {
    this.#store = store;
    this.#config = config;
    this.#ledger = ledger;
  }

  /** Owners see all; others their own and their agents'. */
  visibleTo(viewer: Principal): Cap[] {
    const { agents, users } = this.#config.current;
    const others = [...[...users.keys()].map((id) => this.#user(id)), this.#unattended()];
    return [
      ...[...agents.keys()].filter((id) => mayUseAgent(viewer, id)).map((id) => this.#agent(id)),
      ...(viewer.role === "owner" ? others : [this.#user(viewer.id)]),
    ].flatMap((subject) => this.#capsOf(subject));
  }

  on({ agent, sender, origin }: Turn): Cap[] {
    const subjects = [this.#agent(agent), this.#user(sender.id), ...(origin.unattended ? [this.#unattended()] : [])];
    return subjects.flatMap((subject) => this.#capsOf(subject));
  }

  /** Grants each stopped cap its amount once more, so that a runaway stops again. Without a name, all of them. */
  lift(by: Principal, name?: string): Cap[] {
    requireOwner(by, "lift a budget");
    const isMeant = ({ subject }: Cap) => !name || `:${subject}`.toLowerCase().endsWith(`:${name.toLowerCase()}`);
    const stopped = this.visibleTo(by).filter((cap) => cap.state === "stopped" && isMeant(cap));
    if (stopped.length === 0) throw new UserError("not_found", `No budget${name ? ` of "${name}"` : ""} is used up.`);
    this.#store.transaction(() => {
      for (const cap of stopped) {
        this.#store.run("INSERT OR REPLACE INTO budget_marks VALUES (@subject, @kind, @fromDay, @spent, NULL)", cap);
      }
    });
    return this.visibleTo(by).filter((cap) =>
      stopped.some(({ subject, kind }) => subject === cap.subject && kind === cap.kind),
    );
  }

  /** True once for each state that a cap reaches. */
  isNews(cap: Cap): boolean {
    if (cap.state === "ok") return false;
    const { changes } = this.#store.run(
      `INSERT INTO budget_marks VALUES (@subject, @kind, @fromDay, 0, @told) ON CONFLICT DO UPDATE
       SET told = @told, liftedAt = iif(fromDay = @fromDay, liftedAt, 0), fromDay = @fromDay
       WHERE told IS NOT @told OR fromDay != @fromDay`,
      { ...cap, told: `${cap.state} ${cap.limit}` },
    );
    return changes > 0;
  }

  #agent(id: string): Subject {
    return { name: `agent:${id}`, budget: this.#config.current.agents.get(id)?.budget, filter: { agent: id } };
  }

  #user(id: string): Subject {
    return { name: `user:${id}`, budget: this.#config.current.users.get(id)?.budget, filter: { user: id } };
  }

  #unattended(): Subject {
    return { name: "unattended", budget: this.#config.current.usage.unattended, filter: { unattended: true } };
  }

  #capsOf({ name: subject, budget, filter }: Subject): Cap[] {
    return KINDS.flatMap((measure): Cap[] => {
      const amount = budget?.[measure.kind];
      if (amount === undefined) return [];
      const { today } = this.#ledger;
      const fromDay = measure.period === "daily" ? today : `${today.slice(0, 8)}01`;
      const { tokens, costUsd } = this.#ledger.total({ ...filter, fromDay });
      const spent = measure.unit === "tokens" ? tokens : costUsd;
      const sql = "SELECT liftedAt FROM budget_marks WHERE subject = ? AND kind = ? AND fromDay = ?";
      const liftedAt = this.#store.get<{ liftedAt: number }>(sql, subject, measure.kind, fromDay)?.liftedAt ?? 0;
      const share = (spent - liftedAt) / amount;
      const short = share >= WARNING_SHARE ? "warning" : "ok";
      return [{ ...measure, subject, fromDay, spent, limit: liftedAt + amount, state: share >= 1 ? "stopped" : short }];
    });
  }
}
