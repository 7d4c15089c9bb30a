import { claudeEnvironment, type Lab } from "../lab.ts";
import { using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { oneShotClaude } from "../subjects/bare.ts";
import type { Talker } from "../subjects/subject.ts";

/** The largest request that "hi" causes: a CLI may make small ones on the side. */
function greetingKilobytes(lab: Lab) {
  return async (talker: Talker) => {
    const sinceMs = Date.now();
    await talker.ask("greeting", "hi");
    const requests = (await (await fetch(`${lab.modelUrl}/__requests`)).json()) as { at: number; bytes: number }[];
    const sizes = requests.filter(({ at }) => at >= sinceMs).map(({ bytes }) => bytes);
    if (sizes.length === 0) throw new Error("The greeting did not reach the model.");
    return Math.max(...sizes) / 1000;
  };
}

export const promptScenarios: Scenario[] = [
  {
    name: "api-prompt",
    title: "The prompt for a greeting, `api`",
    unit: "kB",
    target: { value: 12 },
    hasNoFloor: true,
    measure: (subject, lab) => using(subject(lab, { runtime: "api" }), greetingKilobytes(lab)),
  },
  {
    name: "claude-prompt",
    title: "Added to `claude`'s own prompt",
    unit: "kB",
    target: { value: 8 },
    hasNoFloor: true,
    async measure(subject, lab) {
      const own = await using(oneShotClaude(claudeEnvironment(lab)), greetingKilobytes(lab));
      return (await using(subject(lab, { runtime: "claude" }), greetingKilobytes(lab))) - own;
    },
  },
];
