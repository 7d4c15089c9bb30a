import { medianOf, timeTurn, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { bareModel } from "../subjects/bare.ts";
import type { Talker } from "../subjects/subject.ts";

const CONVERSATIONS = Array.from({ length: 16 }, (_, index) => `parallel-${index}`);
const ROUND_MS = 1000;

/** Each conversation sends its next message as soon as it has an answer. The last answers are waited for. */
async function turnsPerSecond(talker: Talker): Promise<number> {
  const startedAtMs = performance.now();
  let turns = 0;
  async function converse(conversation: string): Promise<void> {
    while (performance.now() - startedAtMs < ROUND_MS) {
      await timeTurn(talker, conversation);
      turns += 1;
    }
  }
  await Promise.all(CONVERSATIONS.map(converse));
  return (turns * 1000) / (performance.now() - startedAtMs);
}

async function throughput(talker: Talker): Promise<number> {
  await turnsPerSecond(talker);
  return medianOf(3, () => turnsPerSecond(talker));
}

export const apiParallel: Scenario = {
  name: "api-parallel",
  title: "16 conversations at once, `api`",
  unit: "turns/s",
  higherIsBetter: true,
  target: { value: 210, timesOpenClaw: 30 },
  measure: (subject, lab) => using(subject(lab, { runtime: "api" }), throughput),
  bare: { "model call": (lab) => using(bareModel(lab.modelUrl), throughput) },
};
