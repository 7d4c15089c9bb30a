import { timeLaterTurns, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { bareModel } from "../subjects/bare.ts";

export const apiTurn: Scenario = {
  name: "api-turn",
  title: "A later turn, `api`",
  unit: "ms",
  target: { value: 10, timesOpenClaw: 12 },
  measure: (subject, lab) => using(subject(lab, { runtime: "api" }), timeLaterTurns),
  bare: { "model call": (lab) => using(bareModel(lab.modelUrl), timeLaterTurns) },
};
