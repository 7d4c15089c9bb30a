import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "../lab.ts";
import { medianOf, percentile, timeTurn, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { accountOf, type Cli, driven, ONE_SHOT_ARGS, oneShot } from "../subjects/clis.ts";
import type { Subject, Talker } from "../subjects/subject.ts";

/** The slowest CLIs take two seconds to start on an idle machine. */
const SPARE_READY_MS = 5000;
/** What a CLI does after its answer must not slow the other one's turn. */
const TURN_PAUSE_MS = 50;

function timeNewConversations(pauseMs: number) {
  return async (talker: Talker) => {
    await timeTurn(talker, randomUUID());
    return medianOf(5, async () => {
      await sleep(pauseMs);
      return timeTurn(talker, randomUUID());
    });
  };
}

function scenariosOf(cli: Cli): Scenario[] {
  const start = (subject: Subject, lab: Lab) => subject(lab, { runtime: cli, account: accountOf(lab, cli) });
  let adapterMs = Number.NaN;
  return [
    {
      name: `cli-${cli}-new`,
      title: `A new conversation, \`${cli}\`, beside its one-shot command`,
      unit: "ms",
      target: { value: (oneShotMs) => oneShotMs / 2 },
      hasNoFloor: true,
      measure: (subject, lab) => using(start(subject, lab), timeNewConversations(SPARE_READY_MS)),
      bare: { "one-shot": (lab) => using(oneShot(lab, cli), timeNewConversations(0)) },
    },
    {
      name: `cli-${cli}-turn`,
      title: `A later turn, \`${cli}\`, beside the adapter alone`,
      unit: "ms",
      target: { value: (drivenMs) => drivenMs + 10 },
      hasNoFloor: true,
      async measure(subject, lab) {
        const medians = await using(start(subject, lab), (gateway) =>
          using(driven(lab, cli), (adapter) => timeInAlternation(gateway, adapter)),
        );
        adapterMs = medians.adapterMs;
        return medians.gatewayMs;
      },
      bare: { adapter: async () => adapterMs },
    },
  ];
}

/** The gap is a few milliseconds, so both must meet the same moments of a noisy machine. */
async function timeInAlternation(gateway: Talker, adapter: Talker) {
  async function pairs(count: number) {
    const gatewayMs: number[] = [];
    const adapterMs: number[] = [];
    while (gatewayMs.length < count) {
      await sleep(TURN_PAUSE_MS);
      gatewayMs.push(await timeTurn(gateway, "later"));
      await sleep(TURN_PAUSE_MS);
      adapterMs.push(await timeTurn(adapter, "later"));
    }
    return { gatewayMs: percentile(gatewayMs, 0.5), adapterMs: percentile(adapterMs, 0.5) };
  }
  await pairs(5);
  // The first turn took the spare, and the start of the next would compete with the turns that are timed.
  await sleep(SPARE_READY_MS);
  return pairs(31);
}

export const eachCliScenarios = (Object.keys(ONE_SHOT_ARGS) as Cli[]).flatMap(scenariosOf);
