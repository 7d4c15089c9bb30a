import { claudeEnvironment } from "../lab.ts";
import { timeLaterTurns, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { drivenClaude } from "../subjects/bare.ts";

export const claudeTurn: Scenario = {
  name: "claude-turn",
  title: "A later turn, `claude`",
  unit: "ms",
  target: { value: 25, timesOpenClaw: 15 },
  measure: (subject, lab) => using(subject(lab, { runtime: "claude" }), timeLaterTurns),
  bare: { driven: (lab) => using(drivenClaude(claudeEnvironment(lab)), timeLaterTurns) },
};
