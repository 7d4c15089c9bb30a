import { randomUUID } from "node:crypto";
import { claudeEnvironment } from "../lab.ts";
import { medianOf, settle, timeTurn, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { drivenClaude, oneShotClaude } from "../subjects/bare.ts";
import type { Talker } from "../subjects/subject.ts";

async function timeFirstTurns(talker: Talker): Promise<number> {
  await timeTurn(talker, randomUUID());
  return medianOf(5, async () => {
    await settle();
    return timeTurn(talker, randomUUID());
  });
}

export const claudeNew: Scenario = {
  name: "claude-new",
  title: "A new conversation, `claude`",
  unit: "ms",
  target: { value: 65, timesOpenClaw: 10 },
  measure: (subject, lab) => using(subject(lab, { runtime: "claude" }), timeFirstTurns),
  bare: {
    driven: (lab) => using(drivenClaude(claudeEnvironment(lab)), timeFirstTurns),
    "one-shot": (lab) => using(oneShotClaude(claudeEnvironment(lab)), (cli) => medianOf(5, () => timeTurn(cli, ""))),
  },
};
