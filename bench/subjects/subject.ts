import type { Lab } from "../lab.ts";

export interface Talker {
  ask(conversation: string, text: string): Promise<string>;
  stop(): Promise<void>;
}

export interface Server extends Talker {
  url: string;
  /** From the spawn to the first healthy answer. */
  startMs: number;
  /** Its own processes, without the agent CLIs. */
  residentBytes(): number;
}

export interface Setup {
  /** Only Trunkline takes others than `api` and `claude`. */
  runtime: string;
  /** The variables that point the CLI at the scripted model. Default: the gateway's own `provider` does. */
  account?: Record<string, string>;
  /** Default: a new one. */
  home?: string;
  /** How many turns Trunkline may run at once. Default: its own limits. */
  concurrency?: number;
  /** A bot to connect. Only Trunkline does, so the others are measured with less to do. */
  telegram?: { apiUrl: string; token: string; ownerId?: number };
}

/** Starts one of the gateways that are compared, with one agent on the scripted model. */
export type Subject = (lab: Lab, setup: Setup) => Promise<Server>;
