import type { ConfigSource } from "../../config/config.ts";
import { localDay } from "../../core/calendar.ts";
import type { Turn } from "../../core/turn.ts";
import type { Schema, Store } from "../../store/store.ts";

export const ledgerSchema: Schema = {
  name: "usage",
  steps: [
    `CREATE TABLE usage (
      day TEXT NOT NULL,
      agent TEXT NOT NULL,
      user TEXT NOT NULL,
      runtime TEXT NOT NULL,
      unattended INTEGER NOT NULL,
      turns INTEGER NOT NULL,
      inputTokens INTEGER NOT NULL,
      outputTokens INTEGER NOT NULL,
      cachedTokens INTEGER NOT NULL,
      costUsd REAL NOT NULL,
      estimatedTokens INTEGER NOT NULL,
      estimatedUsd REAL NOT NULL,
      PRIMARY KEY (day, agent, user, runtime, unattended)
    ) STRICT, WITHOUT ROWID`,
  ],
};

/** The estimated figures are the parts of `tokens` and `costUsd` that no runtime reported. */
export interface Totals {
  turns: number;
  tokens: number;
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  costUsd: number;
  estimatedTokens: number;
  estimatedUsd: number;
}

export interface UsageFilter {
  fromDay: string;
  agent?: string;
  user?: string;
  unattended?: true;
}

const SUMMED = ["turns", "inputTokens", "outputTokens", "cachedTokens", "costUsd", "estimatedTokens", "estimatedUsd"];
const SUMS = [
  "total(inputTokens + outputTokens) AS tokens",
  ...SUMMED.map((column) => `total(${column}) AS ${column}`),
].join(", ");
const MATCHING = `FROM usage WHERE day >= @fromDay AND agent = coalesce(@agent, agent) AND user = coalesce(@user, user)
  AND unattended >= @unattended`;

function parametersOf({ fromDay, agent, user, unattended }: UsageFilter) {
  return { fromDay, agent, user, unattended: unattended ? 1 : 0 };
}

/** What turns have spent, summed by day, agent, user and runtime. Days follow `node.timezone`. */
export class Ledger {
  readonly #store: Store;
  readonly #config: ConfigSource;

  constructor(store: Store, config: ConfigSource) {
    this.#store = store;
    this.#config = config;
  }

  get today(): string {
    return localDay(Date.now(), this.#config.current.node.timezone);
  }

  add({ usage, agent, sender, runtime, origin }: Turn): void {
    if (!usage) return;
    const { inputTokens, outputTokens, cachedTokens = 0, costUsd = 0, estimated } = usage;
    const key = [this.today, agent, sender.id, runtime, origin.unattended ? 1 : 0];
    const tokens = [inputTokens, outputTokens, cachedTokens].map(Math.round);
    const guesses = [estimated === "tokens" ? inputTokens + outputTokens : 0, estimated ? costUsd : 0];
    const increments = SUMMED.map((column) => `${column} = ${column} + excluded.${column}`).join(", ");
    const sql = `INSERT INTO usage VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ${increments}`;
    this.#store.run(sql, ...key, ...tokens, costUsd, ...guesses);
  }

  total(filter: UsageFilter): Totals {
    return this.#store.get(`SELECT ${SUMS} ${MATCHING}`, parametersOf(filter)) as Totals;
  }

  by(column: "day" | "agent" | "user" | "runtime", filter: UsageFilter): Map<string, Totals> {
    const sql = `SELECT ${column} AS name, ${SUMS} ${MATCHING} GROUP BY ${column} ORDER BY ${column}`;
    const rows = this.#store.all<Totals & { name: string }>(sql, parametersOf(filter));
    return new Map(rows.map(({ name, ...totals }) => [name, totals]));
  }
}
