import type { Sample } from "../sample.ts";
import { boards } from "./boards.ts";
import { chat } from "./chat.ts";
import { operations } from "./operations.ts";
import { scheduler } from "./scheduler.ts";
import { secondBrain } from "./second-brain.ts";

export const samples: Sample[] = [secondBrain, boards, scheduler, operations, chat];
