import "./command-center.css";
import { History } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { stats } from "../../../src/http/routes/activity.ts";
import { api, type Reply } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Notice } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { count, dollars, duration } from "../../ui/format.ts";
import { Card, Page } from "../../ui/page.tsx";
import { Remedy } from "../../ui/remedy.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { type ActivityPage, TurnRow } from "../activity/turn-row.tsx";
import { Requests, useOpenRequests } from "../chat/requests.tsx";
import { AGENTS_PATH, AgentsCard } from "./agents.tsx";
import { BudgetsCard, USAGE_PATH } from "./budgets.tsx";
import { UsageCard } from "./usage.tsx";

type Stats = Reply<typeof stats>;

const STATS_PATH = "/api/v1/stats";
const FEED_PATH = "/api/v1/activity";
const SLOWLY = { refetchInterval: 30_000 };

function Figure({ label, value, children }: { label: string; value: string; children: ReactNode }) {
  return (
    <section className="card" aria-label={label}>
      <span className="muted small">{label}</span>
      <strong className="figure">{value}</strong>
      <span className="muted small">{children}</span>
    </section>
  );
}

function Figures({ stats: { running, queued, approvals, today, last_24h, undelivered } }: { stats: Stats }) {
  const sources = Object.entries(last_24h.sources).map(([source, turns]) => `${count(turns)}\u00a0${source}`);
  return (
    <div className="figures">
      <Figure label="Running" value={count(running.length)}>
        {count(queued)} queued · {approvals} asking
      </Figure>
      <Figure label="Turns in 24 hours" value={count(last_24h.turns)}>
        {sources.join(" · ") || "None yet"}
      </Figure>
      <Figure label="Cost today" value={dollars(today.cost_usd)}>
        {count(today.tokens)} tokens
      </Figure>
      <Figure label="Failed in 24 hours" value={count(last_24h.failed)}>
        <Link href={`~/ui/activity${undelivered > 0 ? "" : "?state=failed"}`}>
          {undelivered > 0 ? `${undelivered} not delivered` : "See failures"}
        </Link>
      </Figure>
    </div>
  );
}

function Running({ turns }: { turns: Stats["running"] }) {
  const stop = useAction((id: string) => api.post(`/api/v1/turns/${id}/cancel`), { refreshes: [STATS_PATH] });
  return (
    <Card title="Running now">
      {turns.length === 0 && <p className="muted">No agent is working.</p>}
      <ul className="list" aria-label="Running turns" hidden={turns.length === 0}>
        {turns.map((turn) => (
          <TurnRow key={turn.turn_id} turn={turn}>
            <Button small onClick={() => stop.mutate(turn.turn_id)}>
              Stop
            </Button>
          </TurnRow>
        ))}
      </ul>
    </Card>
  );
}

function Waiting() {
  const { approvals, questions } = useOpenRequests();
  const sessions = new Set([...approvals, ...questions].map(({ session_id }) => session_id));
  return [...sessions].map((id) => <Requests key={id} sessionId={id} isElsewhere />);
}

function Feed() {
  const all = (
    <Link className="small" href="~/ui/activity">
      All activity
    </Link>
  );
  return (
    <Card title="Latest activity" actions={all}>
      <Loaded query={useApi<ActivityPage>(FEED_PATH, { limit: 8 }, { staleTime: 0 })}>
        {({ turns }) =>
          turns.length === 0 ? (
            <Empty
              icon={History}
              title="Nothing has happened yet"
              action={<Link href="~/ui/chat">Start a chat</Link>}
            />
          ) : (
            <ul className="list" aria-label="Latest turns">
              {turns.map((turn) => (
                <TurnRow key={turn.turn_id} turn={turn} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

export default function CommandCenter() {
  const isOwner = useViewer().role === "owner";
  const query = useApi<Stats>(STATS_PATH, undefined, { ...SLOWLY, staleTime: 0 });
  const { problems = [] } = useApi<{ problems?: string[] }>("/health", undefined, SLOWLY).data ?? {};
  useRefreshOn(
    [STATS_PATH, FEED_PATH, AGENTS_PATH],
    ["queued", "started", "finished", "approval", "question", "answered", "undelivered"],
  );
  useRefreshOn([USAGE_PATH], ["finished"]);
  const uptime =
    query.data && `Up for ${query.data.uptime < 60 ? "less than a minute" : duration(query.data.uptime * 1000)}.`;
  const editLink = (tab: string) =>
    isOwner && (
      <Link className="small" href={`~/ui/settings/${tab}`}>
        Edit
      </Link>
    );
  return (
    <Page title="Command Center" description={uptime && (isOwner ? uptime : `${uptime} These figures are your own.`)}>
      {problems.length > 0 && (
        <Notice tone="warn">
          <Remedy text={problems[0] ?? ""} />{" "}
          <Link href="~/ui/connections">See {problems.length > 1 ? `all ${problems.length}` : "Connections"}</Link>
        </Notice>
      )}
      <Loaded query={query}>
        {(stats) => (
          <>
            <Figures stats={stats} />
            <Waiting />
            <div className="command-columns">
              <div className="stack">
                <UsageCard />
                <Feed />
              </div>
              <div className="stack">
                <Running turns={stats.running} />
                <BudgetsCard actions={editLink("budgets")} />
                <AgentsCard actions={editLink("agents")} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
