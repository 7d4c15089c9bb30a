import type { Sample } from "../sample.ts";
import { chat } from "./chat.ts";

export const samples: Sample[] = [chat];
