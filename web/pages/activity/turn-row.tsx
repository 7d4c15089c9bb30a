import "./turn-row.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { TurnState } from "../../../src/core/turn.ts";
import type { activityPage } from "../../../src/http/routes/activity.ts";
import type { Reply } from "../../api/client.ts";
import { Badge, type Tone } from "../../ui/badge.tsx";
import { between, count, dollars } from "../../ui/format.ts";
import { Time } from "../../ui/time.tsx";

export type ActivityPage = Reply<typeof activityPage>;

export const STATE_TONES: Record<TurnState, Tone> = {
  queued: "neutral",
  running: "info",
  done: "ok",
  failed: "danger",
  cancelled: "neutral",
  interrupted: "warn",
};

interface TurnRowProps {
  turn: ActivityPage["turns"][number];
  /** Where its timeline opens. */
  href?: string;
  children?: ReactNode;
}

export function TurnRow({ turn, href = `~/ui/activity?turn=${turn.turn_id}`, children }: TurnRowProps) {
  const { query, state, agent, user, source, error, tokens, cost_usd, created_at, started_at, finished_at } = turn;
  const figures = [
    started_at && finished_at && between(started_at, finished_at),
    tokens && `${count(tokens)} tokens`,
    cost_usd && dollars(cost_usd),
  ];
  return (
    <li className="turn-row">
      <Link href={href}>
        <span className="truncate">{query || "(no text)"}</span>
        <Badge tone={STATE_TONES[state]}>{state}</Badge>
        <span className="muted small truncate">
          {user} → {agent} · {source}
          {error ? ` · ${error}` : <span className="wide-only">{["", ...figures.filter(Boolean)].join(" · ")}</span>}
        </span>
        <span className="muted small">
          <Time at={created_at} />
        </span>
      </Link>
      {children}
    </li>
  );
}
