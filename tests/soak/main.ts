// The soak, as docs/testing.md describes it. scripts/soak.mjs starts this file.
import * as checks from "./checks.ts";
import { Dealer, makeDecks } from "./faults.ts";
import { Random } from "./random.ts";
import { Subject } from "./subject.ts";
import { Traffic } from "./traffic.ts";
import { until } from "./wait.ts";
import { startWorld, TICK } from "./world.ts";

const ROUNDS = 9;
const MIN_INPUTS_PER_ROUND = 25;
const MAX_PRINTED_PROBLEMS = 10;

const settings = JSON.parse(process.argv[2]);
const halfMs = (settings.minutes * 60_000) / 2;
const randomFor = (purpose) => new Random(settings.seed, purpose);
const note = (text) => console.log(`${String(Math.round(process.uptime())).padStart(5)} s  ${text}`);

/** Says when this much time has passed and the condition holds too. */
function after(durationMs: number, condition: () => boolean) {
  const endMs = performance.now() + durationMs;
  return () => performance.now() > endMs && condition();
}

async function soak(subject: Subject): Promise<checks.Check[]> {
  const world = await startWorld(subject, settings);
  const traffic = new Traffic(subject, world.lanes, randomFor("traffic"));
  const decks = makeDecks(subject, traffic, world);
  const farEnds = new Dealer(decks.farEnds, randomFor("far ends"));
  const withRestarts = new Dealer({ ...decks.machine, ...decks.restarts }, randomFor("restarts"));
  const withoutRestarts = new Dealer(decks.machine, randomFor("machine"));

  async function storm(dealer: Dealer, isOver: () => boolean) {
    await Promise.all([traffic.flow(isOver), farEnds.deal(isOver), dealer.deal(isOver)]);
    world.recover();
    await traffic.drain();
    // The command of a turn that was cancelled or cut short.
    await subject.noteStrays(({ command }) => command === "sleep 7001");
  }

  note("Faults of every kind");
  await storm(
    withRestarts,
    after(halfMs, () => farEnds.hasDealtAll && withRestarts.hasDealtAll),
  );

  note("The same gateway from here on");
  const firstRollCall = await traffic.rollCall();
  const inputsBefore = traffic.inputs.length;
  const samples = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const enough = traffic.inputs.length + MIN_INPUTS_PER_ROUND;
    await storm(
      withoutRestarts,
      after(halfMs / ROUNDS, () => traffic.inputs.length >= enough),
    );
    samples.push(await subject.measure());
    note(`Round ${round} of ${ROUNDS}: ${traffic.inputs.length} inputs so far`);
  }
  const measuredInputs = traffic.inputs.length - inputsBefore;

  const ticks = () => subject.actions().filter((name) => name === TICK).length;
  const ticksBefore = ticks();
  const loggedBefore = subject.gateway.output.length;
  const lastRollCall = await traffic.rollCall();
  await until("the recurring job to run again", () => ticks() > ticksBefore);
  await until("the outbox to empty", () => subject.read("SELECT 1 FROM outbox WHERE state = 'pending'").length === 0);
  const lastLog = subject.gateway.output.slice(loggedBefore);
  const inputs = checks.withTurns(subject, traffic.inputs);
  const told = await checks.checkTold(subject, inputs);
  await subject.stop("SIGTERM");

  const faults = [farEnds, withRestarts, withoutRestarts].flatMap(({ dealt }) => dealt);
  console.log(`\nSeed ${settings.seed}, ${(process.uptime() / 60).toFixed(1)} minutes`);
  console.log(`Sources: ${checks.tally(inputs.map(({ lane }) => lane.source))}`);
  console.log(`Agents: ${checks.tally(inputs.map(({ lane }) => lane.agent))}`);
  console.log(`Faults: ${checks.tally(faults)}\n`);
  return [
    checks.checkOutcomes(inputs),
    told,
    checks.checkActions(subject, checks.withTurns(subject, traffic.inputs)),
    checks.checkRecovery(subject, checks.withTurns(subject, [...firstRollCall, ...lastRollCall]), lastLog),
    checks.checkProcesses(subject),
    checks.checkMemory(samples, measuredInputs),
    checks.checkHandles(samples),
  ];
}

const subject = new Subject(settings);

function fail(error?: unknown): never {
  if (error) console.error(...subject.crashes, error);
  subject.freeDisk();
  subject.keepEvidence();
  process.exit(1);
}

process.on("uncaughtException", fail);
const results = await soak(subject).catch(fail);
for (const { title, figures, problems } of results) {
  console.log(`${problems.length > 0 ? "FAIL" : "ok  "}  ${title.padEnd(20)}${figures}`);
  for (const problem of problems.slice(0, MAX_PRINTED_PROBLEMS)) console.log(`        ${problem}`);
}
if (results.some(({ problems }) => problems.length > 0)) fail();
// All that is left ends with this process, whose namespaces these are.
process.exit(0);
