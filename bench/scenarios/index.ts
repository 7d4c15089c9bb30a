import type { Scenario } from "../scenario.ts";
import { activity } from "./activity.ts";
import { apiParallel } from "./api-parallel.ts";
import { apiTurn } from "./api-turn.ts";
import { chatScenarios } from "./chat.ts";
import { checkpoints } from "./checkpoints.ts";
import { claudeNew } from "./claude-new.ts";
import { claudeTurn } from "./claude-turn.ts";
import { commandScenarios } from "./commands.ts";
import { eachCliScenarios } from "./each-cli.ts";
import { largeStoreScenarios } from "./large.ts";
import { loadScenarios } from "./load.ts";
import { memory } from "./memory.ts";
import { promptScenarios } from "./prompt.ts";
import { schedulerScenarios } from "./scheduler.ts";
import { start } from "./start.ts";
import { web } from "./web.ts";
import { workerScenarios } from "./workers.ts";

/** In the order of the table. */
export const scenarios: Scenario[] = [
  start,
  memory,
  apiTurn,
  apiParallel,
  claudeNew,
  claudeTurn,
  ...chatScenarios,
  ...eachCliScenarios,
  checkpoints,
  ...promptScenarios,
  ...largeStoreScenarios,
  ...schedulerScenarios,
  activity,
  ...commandScenarios,
  ...web,
  ...loadScenarios,
  ...workerScenarios,
];
