import { CalendarClock, HeartPulse, Pause, Pencil, Play, Zap } from "lucide-react";
import { useState } from "react";
import { api } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button, IconButton } from "../../ui/button.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { toast } from "../../ui/toast.tsx";
import { JobDetails } from "./job-details.tsx";
import { BASE, type Job, POLLING, pathOf, SOURCES, TONES } from "./scheduler.ts";

const refreshes = [BASE];

function JobRow({ job, onOpen, onEdit }: { job: Job; onOpen(): void; onEdit(): void }) {
  const { name, status, last_status, last_run, next_run } = job;
  const run = useAction(() => api.post(`${pathOf(job)}/run`), { refreshes, done: `Started “${name}”` });
  const turn = useAction((verb: "pause" | "resume") => api.post(`${pathOf(job)}/${verb}`), {
    refreshes,
    onSuccess: (_, verb) => toast(`${verb === "pause" ? "Paused" : "Resumed"} “${name}”`),
  });
  const remove = () => api.delete(pathOf(job)).then(() => toast(`Deleted “${name}”`));
  return (
    <li className="job">
      <div className="job-summary">
        <div className="row">
          <button type="button" className="title-button" onClick={onOpen}>
            {name}
          </button>
          <Badge tone={TONES[status]}>{status}</Badge>
          {last_status && last_run && (
            <Badge tone={TONES[last_status]}>
              {last_status} · <Time at={last_run} />
            </Badge>
          )}
        </div>
        <p className="muted small">
          {[job.description, job.agent].filter(Boolean).join(" · ")}
          {next_run && (
            <>
              {" "}
              · next <Time at={next_run} />
            </>
          )}
          {job.source !== "user" && ` · defined in ${SOURCES[job.source]}`}
        </p>
        {job.problem && <p className="field-error">{job.problem}</p>}
      </div>
      <div className="title-row">
        <Button small icon={Zap} busy={run.isPending} disabled={status === "disabled"} onClick={() => run.mutate()}>
          Run now
        </Button>
        {(status === "active" || status === "paused") && (
          <IconButton
            small
            icon={job.enabled ? Pause : Play}
            label={`${job.enabled ? "Pause" : "Resume"} ${name}`}
            onClick={() => turn.mutate(job.enabled ? "pause" : "resume")}
          />
        )}
        {job.source === "user" && (
          <>
            <IconButton small icon={Pencil} label={`Edit ${name}`} onClick={onEdit} />
            <DeleteButton name={name} remove={remove} refreshes={refreshes}>
              Its results are deleted too.
            </DeleteButton>
          </>
        )}
      </div>
    </li>
  );
}

const noJobs = (
  <Empty icon={CalendarClock} title="No jobs yet">
    Make one here, or tell an agent: “Every weekday at 9, list the open pull requests.”
  </Empty>
);
const noHeartbeats = (
  <Empty icon={HeartPulse} title="No heartbeats yet">
    A heartbeat is a regular check that speaks up only when there is news. Make one here, or in a workspace's{" "}
    <code>heartbeat.md</code>.
  </Empty>
);

export function Jobs({ heartbeats, onEdit }: { heartbeats: boolean; onEdit(job: Job): void }) {
  const query = useApi<{ jobs: Job[] }>(`${BASE}/jobs`, undefined, POLLING);
  const [openedId, setOpenedId] = useState<string>();
  const opened = query.data?.jobs.find(({ id }) => id === openedId);
  return (
    <Loaded query={query}>
      {({ jobs }) => {
        const shown = jobs.filter((job) => !!job.heartbeat === heartbeats);
        if (shown.length === 0) return heartbeats ? noHeartbeats : noJobs;
        return (
          <Card>
            <ul className="list">
              {shown.map((job) => (
                <JobRow key={job.id} job={job} onOpen={() => setOpenedId(job.id)} onEdit={() => onEdit(job)} />
              ))}
            </ul>
            {opened && <JobDetails job={opened} onClose={() => setOpenedId(undefined)} />}
          </Card>
        );
      }}
    </Loaded>
  );
}
