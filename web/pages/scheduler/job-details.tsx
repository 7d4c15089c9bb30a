import { History } from "lucide-react";
import { Link } from "wouter";
import { useApi } from "../../api/queries.ts";
import { Badge, Notice } from "../../ui/badge.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Time } from "../../ui/time.tsx";
import { type Job, POLLING, pathOf, type Run, SOURCES, TONES } from "./scheduler.ts";

const LOG_LINES = 100;
const noRuns = (
  <Empty icon={History} title="No runs yet">
    Use “Run now” to try it without waiting.
  </Empty>
);

function Result({ run: { status, due_at, session_id, output, error } }: { run: Run }) {
  return (
    <li className="stack">
      <div className="row small">
        <Badge tone={TONES[status]}>{status}</Badge>
        <span className="grow muted">
          <Time at={due_at} />
        </span>
        {session_id && <Link href={`~/ui/chat/${encodeURIComponent(session_id)}`}>Open the conversation</Link>}
      </div>
      {error && <Notice tone={status === "failed" ? "warn" : "neutral"}>{error}</Notice>}
      {output && <Markdown text={output} />}
    </li>
  );
}

function Results({ job }: { job: Job }) {
  return (
    <Loaded query={useApi<{ results: Run[] }>(`${pathOf(job)}/results`, undefined, POLLING)}>
      {({ results }) =>
        results.length === 0 ? (
          noRuns
        ) : (
          <ul className="list">
            {results.map((run) => (
              <Result key={run.id} run={run} />
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}

function Logs({ job }: { job: Job }) {
  return (
    <Loaded query={useApi<{ logs: string[] }>(`${pathOf(job)}/logs`, { limit: LOG_LINES }, POLLING)}>
      {({ logs }) => (logs.length === 0 ? noRuns : <pre>{logs.join("\n")}</pre>)}
    </Loaded>
  );
}

function Definition({ job }: { job: Job }) {
  const facts = {
    Task: job.task,
    Schedule: job.schedule,
    "Time zone": job.timezone,
    "Active hours": job.activeHours,
    Agent: job.agent,
    Runtime: job.runtime,
    Model: job.model,
    Mode: job.mode,
    "Time limit": job.timeout && `${job.timeout} seconds`,
    Precheck: job.precheck,
    Allowed: [...(job.allow ?? []), ...job.granted].join("\n"),
    "Results go to": job.notify ? job.deliver : "No chat",
    "Made by": job.created_by,
    "Defined in": SOURCES[job.source],
  };
  return (
    <dl className="job-definition">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function JobDetails({ job, onClose }: { job: Job; onClose(): void }) {
  const tabs = [
    { id: "results", title: "Results", content: <Results job={job} /> },
    { id: "logs", title: "Logs", content: <Logs job={job} /> },
    { id: "definition", title: "Definition", content: <Definition job={job} /> },
  ];
  return (
    <Dialog wide title={job.name} description={job.description} onClose={onClose}>
      <Tabs label="About the job" tabs={tabs} />
    </Dialog>
  );
}
