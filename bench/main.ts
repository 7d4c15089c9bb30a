import { availableParallelism, cpus } from "node:os";
import { Argument, program } from "commander";
import { installClis } from "../scripts/real-clis.mjs";
import { type Lab, openLab } from "./lab.ts";
import { type Result, tableOf } from "./report.ts";
import type { Scenario } from "./scenario.ts";
import { scenarios } from "./scenarios/index.ts";
import { buildFloor, floor } from "./subjects/floor.ts";
import { installOpenClaw, openClaw } from "./subjects/openclaw.ts";
import { trunkline } from "./subjects/trunkline.ts";

async function run(scenario: Scenario, lab: Lab, withOpenClaw: boolean): Promise<Result> {
  console.error(`Measuring ${scenario.name}…`);
  const result: Result = {
    scenario,
    trunkline: await scenario.measure(trunkline, lab),
    floor: scenario.hasNoFloor ? undefined : await scenario.measure(floor, lab),
    bare: {},
  };
  for (const [label, measure] of Object.entries(scenario.bare ?? {})) result.bare[label] = await measure(lab);
  if (withOpenClaw && scenario.target.timesOpenClaw) result.openClaw = await scenario.measure(openClaw, lab);
  console.error(`${tableOf([result])}\n`);
  return result;
}

program
  .name("npm run bench --")
  .addArgument(new Argument("[scenarios...]", "all, unless named").choices(scenarios.map(({ name }) => name)))
  .option("--openclaw", "install OpenClaw into .cache, measure it too, and judge by ratio")
  .parse();
const chosen = scenarios.filter(({ name }) => program.args.length === 0 || program.args.includes(name));
const withOpenClaw = program.opts().openclaw === true;

installClis();
if (withOpenClaw) installOpenClaw();
await buildFloor();

const lab = await openLab();
const results: Result[] = [];
try {
  for (const scenario of chosen) results.push(await run(scenario, lab, withOpenClaw));
} finally {
  lab.close();
  console.log(`\nNode ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
  if (results.length > 0) console.log(tableOf(results));
}
