import { Link } from "wouter";
import type { TurnEvent } from "../../../src/core/events.ts";
import type { turnTimeline } from "../../../src/http/routes/activity.ts";
import type { Reply } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { Badge, type Tone } from "../../ui/badge.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { between, count, dollars } from "../../ui/format.ts";
import { Loaded } from "../../ui/states.tsx";
import { STATE_TONES } from "./turn-row.tsx";

type Timed = TurnEvent & { at: string };
type Timeline = Omit<Reply<typeof turnTimeline>, "events"> & { events: Timed[] };

interface Step {
  title: string;
  tone: Tone;
  detail?: string;
  output?: string;
}

/** A tool and its result make one step. */
function toolStep(call: Extract<Timed, { type: "tool" }>, later: Timed[]): Step {
  const result = later.find((event) => event.type === "tool_result" && event.call === call.call);
  if (result?.type !== "tool_result") return { title: call.tool, tone: "accent", detail: call.summary };
  return {
    title: `${call.tool} ${result.failed ? "failed after" : "took"} ${between(call.at, result.at)}`,
    tone: result.failed ? "danger" : "accent",
    detail: call.summary,
    output: result.output,
  };
}

function stepOf(event: Timed, later: Timed[]): Step | undefined {
  switch (event.type) {
    case "queued":
      return { title: `Queued from ${event.source}`, tone: "neutral" };
    case "started":
      return { title: `Started on ${event.runtime}`, tone: "info" };
    case "reset":
      return { title: "Started again", tone: "warn", detail: event.reason };
    case "tool":
      return toolStep(event, later);
    case "approval":
      return { title: `Asked to use ${event.tool}`, tone: "warn", detail: event.reason };
    case "question":
      return { title: "Asked a question", tone: "warn", detail: event.text };
    case "answered":
      return { title: "Answered", tone: "neutral", detail: event.answer };
    case "file":
      return { title: "Shared a file", tone: "accent", detail: event.name };
    case "finished":
      return { title: `Ended: ${event.state}`, tone: STATE_TONES[event.state], detail: event.error };
    case "delivered":
      return { title: `Delivered to ${event.address}`, tone: "ok" };
    case "undelivered":
      return { title: `Not delivered to ${event.address}`, tone: "danger", detail: event.reason };
    default:
      return undefined;
  }
}

function Steps({ turn: { events, created_at, error } }: { turn: Timeline }) {
  if (events.length === 0) return <p className="muted">{error} Its steps are older than the activity that is kept.</p>;
  const steps = events.flatMap((event, index) => {
    const step = stepOf(event, events.slice(index));
    return step ? { ...step, at: event.at, position: index } : [];
  });
  return (
    <ol className="timeline" aria-label="Timeline">
      {steps.map(({ position, title, tone, at, detail, output }) => (
        <li key={position} data-tone={tone}>
          <span>{title}</span>
          <span className="muted small">+{between(created_at, at)}</span>
          {detail && <span className="muted small">{detail}</span>}
          {output && (
            <details className="small">
              <summary>Output</summary>
              <pre>{output}</pre>
            </details>
          )}
        </li>
      ))}
    </ol>
  );
}

function Details({ turn }: { turn: Timeline }) {
  const { state, user, agent, runtime, model, tokens, cost_usd, estimated, query, response } = turn;
  const spent = tokens ? ` · ${count(tokens)} tokens · ${estimated ? "about " : ""}${dollars(cost_usd ?? 0)}` : "";
  return (
    <>
      <div className="row">
        <Badge tone={STATE_TONES[state]}>{state}</Badge>
        <span className="muted small">
          {new Date(turn.created_at).toLocaleString()} · {user} → {agent} · {runtime}, {model}
          {spent}
        </span>
      </div>
      {query && <pre>{query}</pre>}
      <Steps turn={turn} />
      {response && (
        <details>
          <summary>Reply</summary>
          <pre>{response}</pre>
        </details>
      )}
      <Link href={`~/ui/chat/${encodeURIComponent(turn.session_id)}`}>Open the conversation</Link>
    </>
  );
}

export function TimelineDialog({ turnId, onClose }: { turnId: string; onClose(): void }) {
  const query = useApi<Timeline>(`/api/v1/activity/${encodeURIComponent(turnId)}`, undefined, { staleTime: 0 });
  return (
    <Dialog title="Turn" wide onClose={onClose}>
      <Loaded query={query}>{(turn) => <Details turn={turn} />}</Loaded>
    </Dialog>
  );
}
