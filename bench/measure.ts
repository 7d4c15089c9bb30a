import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Talker } from "./subjects/subject.ts";

/** Long enough for a spare CLI process to start. */
export const settle = () => sleep(2000);

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)] ?? Number.NaN;
}

/** Takes `count` samples, one after another. */
export async function medianOf(count: number, sample: () => Promise<number>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < count) samples.push(await sample());
  return percentile(samples, 0.5);
}

export async function millisecondsFor(work: () => unknown): Promise<number> {
  const startedAtMs = performance.now();
  await work();
  return performance.now() - startedAtMs;
}

/** Milliseconds until the whole answer is in. The answer is checked, or a quick failure would count as speed. */
export async function timeTurn(talker: Talker, conversation: string): Promise<number> {
  const expected = `answer-${randomUUID().slice(0, 8)}`;
  const startedAtMs = performance.now();
  const answer = await talker.ask(conversation, `SAY[[${expected}]]`);
  const elapsedMs = performance.now() - startedAtMs;
  if (answer.trim() !== expected) throw new Error(`Expected the answer "${expected}", but got "${answer}".`);
  return elapsedMs;
}

/** The median turn of one conversation, after its first few. */
export async function timeLaterTurns(talker: Talker): Promise<number> {
  const turn = () => timeTurn(talker, "later");
  await medianOf(5, turn);
  await settle();
  return medianOf(31, turn);
}

/** Measures it, then stops it. */
export async function using<Running extends Talker, Figures = number>(
  starting: Running | Promise<Running>,
  measure: (running: Running) => Promise<Figures>,
): Promise<Figures> {
  const running = await starting;
  try {
    return await measure(running);
  } finally {
    await running.stop();
  }
}
