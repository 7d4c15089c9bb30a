import "./scheduler.css";
import { Plus } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useRefreshOn } from "../../api/events.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Badge, Notice } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Time } from "../../ui/time.tsx";
import { Hooks } from "./hooks.tsx";
import { JobForm } from "./job-form.tsx";
import { Jobs } from "./jobs.tsx";
import { BASE, type Job, POLLING } from "./scheduler.ts";

interface Status {
  running: boolean;
  jobs: number;
  active: number;
  next_run?: string;
  problems: string[];
}

function Health() {
  const { data, error } = useApi<Status>(`${BASE}/status`, undefined, POLLING);
  if (error) return <Notice tone="warn">The scheduler's health is unknown. {error.message}</Notice>;
  if (!data) return null;
  const { running, jobs, active, next_run, problems } = data;
  return (
    <>
      <div className="row muted small">
        <Badge tone={running ? "ok" : "danger"}>{running ? "Scheduler running" : "Scheduler stopped"}</Badge>
        <span>
          {active} of {jobs} active
          {next_run && (
            <>
              {" "}
              · next run <Time at={next_run} />
            </>
          )}
        </span>
      </div>
      {problems.length > 0 && (
        <Notice tone="warn">
          {problems.map((problem) => (
            <p key={problem}>{problem}</p>
          ))}
        </Notice>
      )}
    </>
  );
}

export default function SchedulerPage() {
  useRefreshOn([BASE]);
  const { role } = useViewer();
  const [location, navigate] = useLocation();
  const [edited, setEdited] = useState<Partial<Job>>();
  const tabs = [
    { id: "jobs", title: "Jobs", content: <Jobs heartbeats={false} onEdit={setEdited} /> },
    { id: "heartbeats", title: "Heartbeats", content: <Jobs heartbeats onEdit={setEdited} /> },
    ...(role === "owner" ? [{ id: "hooks", title: "Hooks", content: <Hooks /> }] : []),
  ];
  const current = tabs.find(({ id }) => location === `/${id}`)?.id ?? "jobs";
  const heartbeat = current === "heartbeats";
  return (
    <Page
      title="Scheduler"
      description="Work that agents do by the clock."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setEdited({ heartbeat })}>
          {heartbeat ? "New heartbeat" : "New job"}
        </Button>
      }
    >
      <Health />
      <Tabs label="Scheduler" tabs={tabs} value={current} onChange={(id) => navigate(`/${id}`, { replace: true })} />
      {edited && <JobForm job={edited} onClose={() => setEdited(undefined)} />}
    </Page>
  );
}
