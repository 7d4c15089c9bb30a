import type { Turn, TurnState } from "../core/turn.ts";
import type { Store } from "../store/store.ts";

/** The most turns that one search reads, so that a rare word among a million turns never holds up the gateway. */
const MAX_SCANNED = 10_000;
const TROUBLED = "state IN ('failed', 'cancelled', 'interrupted')";

export interface HistoryFilter {
  scope?: string;
  sessionId?: string;
  state?: TurnState;
  agent?: string;
  user?: string;
  source?: string;
  text?: string;
  sinceMs?: number;
  untilMs?: number;
}

type Plain = "id" | "sessionId" | "text" | "agent" | "runtime" | "state" | "error";
export interface TurnLine extends Pick<Turn, Plain | "createdAtMs" | "startedAtMs" | "finishedAtMs"> {
  position: number;
  user: string;
  source: string;
  tokens: number | null;
  costUsd: number | null;
}

const COLUMNS = `rowid AS position, id, sessionId, text, agent, runtime, state, error, createdAtMs, startedAtMs,
  finishedAtMs, sender ->> 'id' AS user, origin ->> 'source' AS source, usage ->> 'costUsd' AS costUsd,
  (usage ->> 'inputTokens') + (usage ->> 'outputTokens') AS tokens`;

const CONDITIONS: Record<keyof HistoryFilter, string> = {
  scope: "scope = @scope",
  sessionId: "sessionId = @sessionId",
  state: "state = @state",
  agent: "agent = @agent",
  user: "sender ->> 'id' = @user",
  source: "origin ->> 'source' = @source",
  text: "instr(lower(text), lower(@text))",
  sinceMs: "createdAtMs >= @sinceMs",
  untilMs: "createdAtMs < @untilMs",
};

/** The narrowest index that holds every match in order. */
function candidatesFor({ sessionId, state, scope }: HistoryFilter): string {
  if (sessionId) return "turns INDEXED BY turns_by_session WHERE sessionId = @sessionId";
  if (state === "queued" || state === "running") {
    return "turns INDEXED BY turns_open WHERE finishedAtMs IS NULL AND state = @state";
  }
  if (state && state !== "done") return `turns INDEXED BY turns_troubled WHERE ${TROUBLED} AND state = @state`;
  return scope ? "turns INDEXED BY turns_by_scope WHERE scope = @scope" : "turns NOT INDEXED WHERE 1";
}

/** Reads the turns of all sessions together, newest first. */
export class TurnHistory {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** A page can be short, or empty, and still have a `next`: pass that as `before` to go on. */
  page(filter: HistoryFilter, limit: number, before = Number.MAX_SAFE_INTEGER): { lines: TurnLine[]; next?: number } {
    const after = this.#nearest("createdAtMs < ? ORDER BY createdAtMs DESC", filter.sinceMs) ?? 0;
    const end = this.#nearest("createdAtMs >= ? ORDER BY createdAtMs", filter.untilMs) ?? before;
    const values = { ...filter, after, before: Math.min(before, end) };
    const range = `${candidatesFor(filter)} AND rowid < @before AND rowid > @after`;
    const edgeSql = `SELECT rowid AS position FROM ${range} ORDER BY rowid DESC LIMIT 1 OFFSET ${MAX_SCANNED}`;
    const edge = this.#store.get<{ position: number }>(edgeSql, values)?.position;

    const given = Object.entries(CONDITIONS).filter(([key]) => filter[key as keyof HistoryFilter] !== undefined);
    const matching = [range, ...given.map(([, condition]) => condition)].join(" AND ");
    const sql = `SELECT ${COLUMNS} FROM ${matching} ORDER BY rowid DESC LIMIT @limit`;
    const found = this.#store.all<TurnLine>(sql, { ...values, after: edge ?? after, limit: limit + 1 });
    const lines = found.slice(0, limit);
    return { lines, next: found.length > limit ? lines.at(-1)?.position : edge && edge + 1 };
  }

  countBySource(sinceMs: number, scope: string | undefined): Record<string, number> {
    const rows = this.#store.all<{ source: string; count: number }>(
      `SELECT origin ->> 'source' AS source, count(*) AS count FROM turns INDEXED BY turns_by_time
       WHERE createdAtMs >= @sinceMs AND scope = coalesce(@scope, scope) GROUP BY 1 ORDER BY 2 DESC`,
      { sinceMs, scope },
    );
    return Object.fromEntries(rows.map(({ source, count }) => [source, count]));
  }

  countOpenOrFailed(state: "queued" | "failed", sinceMs: number, scope: string | undefined): number {
    const after = this.#nearest("createdAtMs < ? ORDER BY createdAtMs DESC", sinceMs) ?? 0;
    const sql = `SELECT count(*) AS count FROM ${candidatesFor({ state })}
      AND rowid > @after AND createdAtMs >= @sinceMs AND scope = coalesce(@scope, scope)`;
    return this.#store.get<{ count: number }>(sql, { state, after, sinceMs, scope })?.count ?? 0;
  }

  /** Turns are stored in the order of their times, so a time marks a place in the table. */
  #nearest(where: string, atMs: number | undefined): number | undefined {
    if (atMs === undefined) return undefined;
    const sql = `SELECT rowid AS position FROM turns WHERE ${where} LIMIT 1`;
    return this.#store.get<{ position: number }>(sql, atMs)?.position;
  }
}
