import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeJson } from "../lab.ts";
import { medianOf, settle, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { call } from "../subjects/http.ts";

const JOB_COUNT = 10_000;
const IDLE_MS = 20_000;
const SCHEDULER = "/api/v1/scheduler";

const ask = async (url: string, body?: object) => JSON.parse(await call(url, body));

/** Weekly jobs at all times of the day, on a day that is three days off. */
function idleJobs(): object {
  const weekday = (new Date().getDay() + 3) % 7;
  const job = (index: number) => ({ schedule: `${index % 60} ${index % 24} * * ${weekday}`, prompt: `Job ${index}` });
  return Object.fromEntries(Array.from({ length: JOB_COUNT }, (_, index) => [`job${index}`, job(index)]));
}

function withManyJobs(measure: (url: string) => Promise<number>): Scenario["measure"] {
  return (subject, lab) => {
    const home = lab.newHome();
    return using(subject(lab, { runtime: "api", home }), async ({ url }) => {
      const path = join(home, "trunkline", "trunkline.jsonc");
      writeJson(path, { ...JSON.parse(readFileSync(path, "utf8")), crons: idleJobs() });
      const { active } = await ask(`${url}${SCHEDULER}/status`);
      if (active !== JOB_COUNT) throw new Error(`Expected ${JOB_COUNT} active jobs, but found ${active}.`);
      await settle();
      return measure(url);
    });
  };
}

async function idleCpuPercent(url: string): Promise<number> {
  const cpuSeconds = async () => Number(/^\w*process_cpu_seconds_total (\S+)/m.exec(await call(`${url}/metrics`))?.[1]);
  const before = await cpuSeconds();
  await sleep(IDLE_MS);
  return (100 * ((await cpuSeconds()) - before)) / (IDLE_MS / 1000);
}

/** From the moment that a job is due to the start of its turn. */
async function latenessMs(url: string): Promise<number> {
  const { id } = await ask(`${url}${SCHEDULER}/jobs`, { name: "due", schedule: "in 2 seconds", task: "SAY[[done]]" });
  for (;;) {
    await sleep(2500);
    const [run] = (await ask(`${url}${SCHEDULER}/jobs/${id}/results`)).results;
    if (!run) continue;
    if (run.output !== "done") throw new Error(`The job ended as ${run.status}: ${run.error}`);
    const turn = await ask(`${url}/api/v1/turns/${run.turn_id}`);
    return Date.parse(turn.started_at) - Date.parse(run.due_at);
  }
}

export const schedulerScenarios: Scenario[] = [
  {
    name: "jobs-idle",
    title: "Idle CPU, 10,000 jobs",
    unit: "%",
    target: { value: 1 },
    hasNoFloor: true,
    measure: withManyJobs(idleCpuPercent),
  },
  {
    name: "jobs-due",
    title: "Lateness of a due job, 10,000 jobs",
    unit: "ms",
    target: { value: 1000 },
    hasNoFloor: true,
    measure: withManyJobs((url) => medianOf(5, () => latenessMs(url))),
  },
];
