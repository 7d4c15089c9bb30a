// What must hold at the end. Each check gives its figures, and a line for each thing that is wrong.
import type { Subject } from "./subject.ts";
import { describe, type Input, nameIn } from "./traffic.ts";
import { TICK } from "./world.ts";

export interface Check {
  title: string;
  figures: string;
  problems: string[];
}

const MAX_GROWTH_BYTES = 2 ** 20;
/** A warm `api` conversation holds its history, up to the model's window. */
const HISTORY_BYTES_PER_INPUT = 1024;
const MAX_GROWTH_HANDLES = 10;

/** Each platform has its own markup. */
const lettersOf = (text: string) => text.replace(/[^a-z0-9]/gi, "");

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

export function tally(names: string[]): string {
  return Array.from(groupBy(names, String), ([name, all]) => `${all.length} ${name}`).join(", ");
}

/** Each input, with the turns that were recorded for it. */
export function withTurns(subject: Subject, inputs: Input[]) {
  const turns = groupBy(subject.read("SELECT * FROM turns WHERE kind = 'prompt'"), ({ text }) => nameIn(text));
  return inputs.map((input) => ({ ...input, turns: turns.get(input.name) ?? [] }));
}

export function checkOutcomes(inputs): Check {
  const problems = inputs.flatMap((input) => {
    const { turns, accepted } = input;
    if (turns.length > 1 || (accepted && turns.length === 0)) return `${describe(input)} has ${turns.length} turns`;
    if (accepted && turns[0].finishedAtMs === null) return `${describe(input)} is still ${turns[0].state}`;
    return turns[0] && turns[0].agent !== input.lane.agent ? `${describe(input)} went to ${turns[0].agent}` : [];
  });
  const accepted = inputs.filter((input) => input.accepted);
  const states = tally(accepted.map(({ turns }) => turns[0]?.state ?? "lost"));
  return { title: "One outcome each", figures: `${accepted.length} accepted: ${states}`, problems };
}

/** What the sender must get to see: the answer with its input's name, or else how the reply begins. */
function gistOf({ name, turns: [{ state, response, error }] }): string {
  if (state === "done" && response.includes(`answer-${name}`)) return lettersOf(`answer-${name}`);
  return lettersOf(error ?? response).slice(0, 40);
}

async function seenBy(subject: Subject, lane, inputs): Promise<string[]> {
  if (lane.chat) return lane.chat.texts();
  const texts = [];
  for (const { turns } of inputs) {
    const { body } = await subject.gateway.request("GET", `/api/v1/turns/${turns[0].id}`);
    texts.push(`${body.response} ${body.error}`);
  }
  return texts;
}

/** A send that a stop cut short is made again, so an answer may show once more for each stop that it lived through. */
export async function checkTold(subject: Subject, inputs): Promise<Check> {
  const ended = inputs.filter(({ stopsDuring }) => stopsDuring !== undefined);
  const problems = [];
  let twice = 0;
  for (const [lane, ofLane] of groupBy(ended, (input) => input.lane)) {
    const seen = (await seenBy(subject, lane, ofLane)).map(lettersOf);
    for (const [gist, alike] of groupBy(ofLane, gistOf)) {
      const copies = seen.filter((text) => text.includes(gist)).length;
      if (copies < alike.length)
        problems.push(`${describe(alike[0])}: "${gist}" was shown ${copies} of ${alike.length} times`);
      if (!gist.startsWith("answer") || copies < 2) continue;
      twice++;
      if (copies > 1 + alike[0].stopsDuring) problems.push(`${describe(alike[0])} was answered ${copies} times`);
    }
  }
  const figures = `${ended.length} outcomes; ${twice} answers came again after a stop`;
  return { title: "Each sender told", figures, problems };
}

function actionProblem(input, times: number): string | undefined {
  const { name, kind, approved, turns } = input;
  if (times > 1) return `acted ${times} times`;
  if (times === 1 && (kind === "deny" || kind === "approve") && !approved) return "acted without an approval";
  if (times === 1 && !turns[0]?.acted) return "acted, and its turn does not say so";
  if (times === 0 && turns[0]?.response?.includes(`TOOL SAID: answer-${name}`)) return "never acted, yet says so";
}

export function checkActions(subject: Subject, inputs): Check {
  const ticksActed = () => subject.read("SELECT 1 FROM turns WHERE acted AND text = ?", `RUN[[act ${TICK}]]`).length;
  const actions = subject.actions();
  const byName = groupBy(actions, String);
  const timesOf = (name) => byName.get(name)?.length ?? 0;
  const problems = inputs.flatMap((input) => {
    const problem = actionProblem(input, timesOf(input.name));
    return problem ? `${describe(input)} ${problem}` : [];
  });
  if (timesOf(TICK) > ticksActed()) problems.push(`${ticksActed()} runs of a job acted ${timesOf(TICK)} times`);
  const approvals = inputs.filter(({ name, approved }) => approved && timesOf(name) > 0).length;
  const figures = `${actions.length} actions: ${approvals} after an approval, ${timesOf(TICK)} by a recurring job`;
  return { title: "No action repeated", figures, problems };
}

/** An error that is still being logged shows lasting damage, such as a checkpoint store that was left half made. */
export function checkRecovery(subject: Subject, rollCall, log: string): Check {
  const failed = rollCall.filter(({ name, turns }) => !turns[0]?.response?.includes(`answer-${name}`));
  const problems = failed.map((input) => `${describe(input)}: ${input.turns[0]?.error ?? input.turns[0]?.response}`);
  const errors = log.match(/^\{"level":[56]0.{0,300}/gm) ?? [];
  const figures = `${rollCall.length - failed.length} of ${rollCall.length} turns with no fault about were answered`;
  return { title: "Every lane works", figures, problems: [...problems, ...errors, ...subject.crashes] };
}

export function checkProcesses({ strays, stops }: Subject): Check {
  return { title: "No stray process", figures: `${strays.size} after ${stops} stops`, problems: [...strays.values()] };
}

/** From the highest of the first third to the lowest of the last: a passing peak never counts, and a steady rise does. */
function growthOf(values: number[]): number {
  const third = Math.floor(values.length / 3);
  return Math.min(...values.slice(-third)) - Math.max(...values.slice(0, third));
}

export function checkMemory(samples, inputCount: number): Check {
  const megabytes = (bytes) => (bytes / 2 ** 20).toFixed(1);
  const series = (key) => samples.map((sample) => megabytes(sample[key])).join(" ");
  const growth = growthOf(samples.map(({ heldBytes }) => heldBytes));
  return {
    title: "Flat memory",
    figures: `over ${inputCount} inputs, held MB: ${series("heldBytes")}; resident MB: ${series("residentBytes")}`,
    problems:
      growth > MAX_GROWTH_BYTES + inputCount * HISTORY_BYTES_PER_INPUT ? [`It grew by ${megabytes(growth)} MB`] : [],
  };
}

export function checkHandles(samples): Check {
  const counts = samples.map(({ handles }) => handles);
  const growth = growthOf(counts);
  const problems = growth > MAX_GROWTH_HANDLES ? [`They grew by ${growth}`] : [];
  return { title: "Flat file handles", figures: counts.join(" "), problems };
}
