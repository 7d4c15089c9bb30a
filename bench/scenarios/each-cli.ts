import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "../lab.ts";
import { medianOf, timeLaterTurns, timeTurn, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { accountOf, type Cli, driven, ONE_SHOT_ARGS, oneShot } from "../subjects/clis.ts";
import type { Subject, Talker } from "../subjects/subject.ts";

/** The slowest CLIs take two seconds to start on an idle machine. */
const SPARE_READY_MS = 5000;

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
      measure: (subject, lab) => using(start(subject, lab), timeLaterTurnsAtRest),
      bare: { adapter: (lab) => using(driven(lab, cli), timeLaterTurnsAtRest) },
    },
  ];
}

/** The first turn takes the spare, and the start of the next would compete with the turns that are timed. */
async function timeLaterTurnsAtRest(talker: Talker): Promise<number> {
  await timeTurn(talker, "later");
  await sleep(SPARE_READY_MS);
  return timeLaterTurns(talker);
}

export const eachCliScenarios = (Object.keys(ONE_SHOT_ARGS) as Cli[]).flatMap(scenariosOf);
