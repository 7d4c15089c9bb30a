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
const TURNS_EACH = 2;
const STREAMS = 200;
const WORDS = 20;
const WORD_MS = 1000;
/** The sessions begin over the length of one answer, after which all are running at once. */
const RAMP_MS = WORDS * WORD_MS;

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

async function converse(server: Server, index: number): Promise<void> {
  await sleep((index * RAMP_MS) / SESSIONS);
  for (let turn = 0; turn < TURNS_EACH; turn++) {
    const expected = Array.from({ length: WORDS }, (_, word) => `w${index}-${turn}-${word}`).join(" ");
    const answer = await server.ask(`load-${index}`, `SLOW[[${WORD_MS}]] SAY[[${expected}]]`);
    if (answer !== expected) throw new Error(`Expected "${expected}", but got "${answer}".`);
  }
}

async function underLoad(server: Server): Promise<Figures> {
  const streams = await Promise.all(Array.from({ length: STREAMS }, () => openStream(server.url)));
  const args = [inProject("bench/subjects/health-probe.mjs"), `${server.url}/health`, TOKEN];
  const probe = promisify(execFile)(process.execPath, args);
  let peakBytes = 0;
  const watcher = setInterval(() => (peakBytes = Math.max(peakBytes, server.residentBytes())), 1000);
  const talking = Promise.all(Array.from({ length: SESSIONS }, (_, index) => converse(server, index))).finally(() => {
    clearInterval(watcher);
    probe.child.stdin?.end();
  });
  const [{ stdout }] = await Promise.all([probe, talking]);
  const healthSamples: number[] = JSON.parse(stdout);

  await sleep(1000);
  const short = streams.find(({ finished }) => finished !== SESSIONS * TURNS_EACH);
  if (short) throw new Error(`A stream was told of ${short.finished} turns, not ${SESSIONS * TURNS_EACH}.`);
  for (const stream of streams) stream.close();
  return { healthMs: percentile(healthSamples, 0.99), peakMb: peakBytes / 2 ** 20 };
}

let run: Promise<Figures> | undefined;

/** Both rows come from one run. */
function row(figure: keyof Figures, about: Pick<Scenario, "name" | "title" | "unit" | "target">): Scenario {
  return {
    ...about,
    hasNoFloor: true,
    async measure(subject, lab) {
      run ??= using(subject(lab, { runtime: "api", concurrency: SESSIONS }), underLoad);
      return (await run)[figure];
    },
  };
}

export const loadScenarios = [
  row("healthMs", {
    name: "load-health",
    title: "1,000 sessions, 200 streams: `/health`, 99th percentile",
    unit: "ms",
    target: { value: 50 },
  }),
  row("peakMb", {
    name: "load-memory",
    title: "1,000 sessions, 200 streams: peak memory",
    unit: "MB",
    target: { value: 300 },
  }),
];
