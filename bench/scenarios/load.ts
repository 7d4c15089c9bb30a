import { execFile } from "node:child_process";
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { inProject } from "../lab.ts";
import { percentile, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { TOKEN } from "../subjects/http.ts";
import type { Server } from "../subjects/subject.ts";

const SESSIONS = 1000;
const STREAMS = 200;
const WORDS = 20;

interface Load {
  name: string;
  title: string;
  /** How many turns may run at once. The rest wait in the queue. */
  concurrency: number;
  turnsEach: number;
  /** The model's pause before each word. */
  wordMs: number;
  /** The sessions begin evenly over this time. */
  rampMs: number;
}

const LOADS: Load[] = [
  { name: "load", title: "1,000 sessions, 64 running", concurrency: 64, turnsEach: 1, wordMs: 150, rampMs: 5000 },
  { name: "peak", title: "1,000 sessions, all running", concurrency: 1000, turnsEach: 2, wordMs: 1000, rampMs: 20_000 },
];

interface Figures {
  healthMs: number;
  peakMb: number;
}

/** Counts the turns whose end it is told of. */
async function openStream(url: string) {
  const request = get(`${url}/api/v1/events`, { headers: { authorization: `Bearer ${TOKEN}` } });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  const stream = { finished: 0, close: () => request.destroy() };
  let rest = "";
  response.setEncoding("utf8").on("data", (chunk: string) => {
    const events = (rest + chunk).split("\n\n");
    rest = events.pop() ?? "";
    stream.finished += events.filter((event) => event.includes('"type":"finished"')).length;
  });
  response.on("error", () => {});
  return stream;
}

async function converse(server: Server, { rampMs, turnsEach, wordMs }: Load, index: number): Promise<void> {
  await sleep((index * rampMs) / SESSIONS);
  for (let turn = 0; turn < turnsEach; turn++) {
    const expected = Array.from({ length: WORDS }, (_, word) => `w${index}-${turn}-${word}`).join(" ");
    const answer = await server.ask(`load-${index}`, `SLOW[[${wordMs}]] SAY[[${expected}]]`);
    if (answer !== expected) throw new Error(`Expected "${expected}", but got "${answer}".`);
  }
}

async function underLoad(server: Server, load: Load): Promise<Figures> {
  const streams = await Promise.all(Array.from({ length: STREAMS }, () => openStream(server.url)));
  const args = [inProject("bench/subjects/health-probe.mjs"), `${server.url}/health`, TOKEN];
  const probe = promisify(execFile)(process.execPath, args);
  let peakBytes = 0;
  const watcher = setInterval(() => (peakBytes = Math.max(peakBytes, server.residentBytes())), 1000);
  const talking = Promise.all(Array.from({ length: SESSIONS }, (_, index) => converse(server, load, index))).finally(
    () => {
      clearInterval(watcher);
      probe.child.stdin?.end();
    },
  );
  const [{ stdout }] = await Promise.all([probe, talking]);
  const healthSamples: number[] = JSON.parse(stdout);

  await sleep(1000);
  const short = streams.find(({ finished }) => finished !== SESSIONS * load.turnsEach);
  if (short) throw new Error(`A stream was told of ${short.finished} turns, not ${SESSIONS * load.turnsEach}.`);
  for (const stream of streams) stream.close();
  return { healthMs: percentile(healthSamples, 0.99), peakMb: peakBytes / 2 ** 20 };
}

/** Both rows come from one run. */
function rowsOf(load: Load): Scenario[] {
  let run: Promise<Figures> | undefined;
  const measuring =
    (figure: keyof Figures): Scenario["measure"] =>
    async (subject, lab) => {
      run ??= using(subject(lab, { runtime: "api", concurrency: load.concurrency }), (server) =>
        underLoad(server, load),
      );
      return (await run)[figure];
    };
  return [
    {
      name: `${load.name}-health`,
      title: `${load.title}: \`/health\`, 99th percentile`,
      unit: "ms",
      target: { value: 50 },
      hasNoFloor: true,
      measure: measuring("healthMs"),
    },
    {
      name: `${load.name}-memory`,
      title: `${load.title}: most memory`,
      unit: "MB",
      target: { value: 300 },
      hasNoFloor: true,
      measure: measuring("peakMb"),
    },
  ];
}

export const loadScenarios = LOADS.flatMap(rowsOf);
