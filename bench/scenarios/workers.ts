import type { Lab } from "../lab.ts";
import { medianOf, settle, timeTurn, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { startFleet } from "../subjects/fleet.ts";
import type { Talker } from "../subjects/subject.ts";

const conversations = (count: number) => Array.from({ length: count }, (_, index) => `fleet-${index}`);

/** An answer of so many pieces, with a pause before each. */
async function streamedTurn(talker: Talker, conversation: string, pieces: number, pauseMs: number): Promise<void> {
  const expected = `${"word ".repeat(pieces - 1)}${conversation}`;
  const answer = await talker.ask(conversation, `SLOW[[${pauseMs}]] SAY[[${expected}]]`);
  if (answer.trim() !== expected) throw new Error(`Expected the answer "${expected}", but got "${answer}".`);
}

function turnsPerSecond(lab: Lab, workers: number): Promise<number> {
  const all = conversations(24);
  const turnsEach = 3;
  return using(startFleet(lab, { workers, turns: 4 }), async (fleet) => {
    await Promise.all(all.map((conversation) => timeTurn(fleet, conversation)));
    const startedAtMs = performance.now();
    await Promise.all(
      all.map(async (conversation) => {
        for (let turn = 0; turn < turnsEach; turn++) await streamedTurn(fleet, conversation, 1, 1000);
      }),
    );
    return (all.length * turnsEach * 1000) / (performance.now() - startedAtMs);
  });
}

export const workerScenarios: Scenario[] = [
  {
    name: "workers-turn",
    title: "Added to a turn by a worker",
    unit: "ms",
    target: { value: 10 },
    hasNoFloor: true,
    measure: (_subject, lab) =>
      using(startFleet(lab), async (fleet) => {
        // In pairs, so that other load on the machine falls on both.
        const added = async () => (await timeTurn(fleet, "there")) - (await timeTurn(fleet.local, "here"));
        await medianOf(10, added);
        await settle();
        return medianOf(51, added);
      }),
  },
  {
    name: "workers-scale",
    title: "Three workers against one, slow model",
    unit: "×",
    higherIsBetter: true,
    target: { value: 2.7 },
    hasNoFloor: true,
    measure: async (_subject, lab) => (await turnsPerSecond(lab, 3)) / (await turnsPerSecond(lab, 1)),
  },
  {
    name: "workers-cpu",
    title: "The gateway's CPU for a turn of 100 pieces",
    unit: "ms",
    // What 1,000 conversations with a turn a minute each may cost, to fit in one core.
    target: { value: 60 },
    hasNoFloor: true,
    measure: (_subject, lab) =>
      using(startFleet(lab, { workers: 3, turns: 20 }), async (fleet) => {
        const all = conversations(50);
        const round = async () => {
          const beforeMs = fleet.gatewayCpuMs();
          await Promise.all(all.map((conversation) => streamedTurn(fleet, conversation, 100, 50)));
          return (fleet.gatewayCpuMs() - beforeMs) / all.length;
        };
        await round();
        return medianOf(3, round);
      }),
  },
  {
    name: "workers-memory",
    title: "A warm `claude` conversation on a worker",
    unit: "MB",
    // What lets 100 fit in a worker with 32 GB.
    target: { value: 300 },
    hasNoFloor: true,
    measure: (_subject, lab) =>
      using(startFleet(lab, { runtime: "claude" }), async (fleet) => {
        for (const conversation of conversations(3)) await timeTurn(fleet, conversation);
        await settle();
        return Math.max(...fleet.cliBytes()) / 2 ** 20;
      }),
  },
];
