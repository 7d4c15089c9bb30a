import { Link } from "wouter";
import { CONFIG_PATH, useApi } from "../../api/queries.ts";
import type { PublicConfig } from "../../api/viewer.ts";
import { Card } from "../../ui/page.tsx";
import { BASE, type Job, POLLING } from "../scheduler/scheduler.ts";
import { Connection } from "./connection.tsx";

const hasFailed = ({ problem, last_status }: Job) => problem !== undefined || last_status === "failed";

function Timed({ title, tab, jobs }: { title: string; tab: string; jobs: Job[] }) {
  const active = jobs.filter(({ status }) => status === "active").length;
  const failed = jobs.filter(hasFailed).map(({ name }) => `“${name}”`);
  const detail = (
    <Link href={`~/ui/scheduler/${tab}`}>{jobs.length > 0 ? `${active} of ${jobs.length} active` : "Add one"}</Link>
  );
  if (failed.length > 0) {
    return <Connection title={title} detail={detail} state="degraded" problem={`Failing: ${failed.join(", ")}.`} />;
  }
  return <Connection title={title} detail={detail} state={active > 0 ? "ok" : "idle"} />;
}

/** What starts turns by the clock. It shows nothing while the scheduler is off. */
export function Automation() {
  const enabled = useApi<PublicConfig>(CONFIG_PATH).data?.scheduler_enabled ?? false;
  const jobs = useApi<{ jobs: Job[] }>(`${BASE}/jobs`, undefined, { ...POLLING, enabled }).data?.jobs;
  if (!enabled || !jobs) return null;
  return (
    <Card title="Schedules">
      <ul className="list">
        <Timed title="Jobs" tab="jobs" jobs={jobs.filter(({ heartbeat }) => !heartbeat)} />
        <Timed title="Heartbeats" tab="heartbeats" jobs={jobs.filter(({ heartbeat }) => heartbeat)} />
      </ul>
    </Card>
  );
}
