import type { Sample } from "../sample.ts";
import { chat } from "./chat.ts";
import { operations } from "./operations.ts";

export const samples: Sample[] = [operations, chat];
