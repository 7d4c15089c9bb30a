// All that passes between a gateway and a worker. No value from `env`, `providers` or `mcpServers` is among it.
import type { Agent } from "../../config/config.ts";
import type {
  FailureKind,
  GatewayTools,
  ModelInfo,
  Question,
  RunEnd,
  RunEvent,
  RunRequest,
  SandboxPlan,
} from "../../core/runtime.ts";
import { RuntimeFailure, type ToolResult } from "../../core/runtime.ts";
import type { ToolCall, Verdict } from "../../core/tool-call.ts";

export const GATEWAY_KEY = "gateway";

/** What a worker says of itself in its lease. */
export interface WorkerFacts {
  id: string;
  version: string;
  runtimes: string[];
  turns: number;
  draining: boolean;
  /** The term of the gateway that it serves. It names one only when nothing of an earlier one is running. */
  gatewayTerm?: string;
}

export interface SharedAgent {
  settings: Pick<Agent, "id" | "workspace" | "runtime" | "model" | "provider" | "sandbox">;
  /** Only the names: the worker's own config must have them. */
  envNames: string[];
  mcpServerNames: string[];
}

export function shareAgent(agent: Agent): SharedAgent {
  const { id, workspace, runtime, model, provider, sandbox } = agent;
  return {
    settings: { id, workspace, runtime, model, provider, sandbox },
    envNames: Object.keys(agent.env),
    mcpServerNames: Object.keys(agent.mcpServers),
  };
}

/** `probe` is the real path of a file that the gateway has just put in the workspace. */
export type ProbedAgent = SharedAgent & { probe: string };

export interface Opening {
  agent: SharedAgent;
  runtime: string;
  /** The agent's own, or a worktree of it. */
  workspace: string;
  model?: string;
  systemPrompt: string;
  maxSteps: number;
  tools: ReturnType<GatewayTools["list"]>;
  /**
   * What only the gateway knows. The attachments' folder also tells conversations apart, and the shared volume may hold
   * workspaces to hide that a worker never serves.
   */
  sandbox?: Pick<SandboxPlan, "attachmentFolder" | "hidden" | "repository">;
  resumeToken?: string;
}

export type RemoteRequest = Omit<RunRequest, "signal" | "gate" | "ask"> & { adopts: boolean };

export interface PlainFailure {
  kind: FailureKind;
  message: string;
  resetsAtMs?: number;
}

export type PlainEnd =
  Exclude<RunEnd, { type: "failed" }> | { type: "failed"; failure: PlainFailure; resumeToken?: string };

export const toPlain = ({ kind, message, resetsAtMs }: RuntimeFailure): PlainFailure => ({ kind, message, resetsAtMs });
export const fromPlain = ({ kind, message, resetsAtMs }: PlainFailure) =>
  new RuntimeFailure(kind, message, { resetsAtMs });

export const lostWorker = () => new RuntimeFailure("lost-worker", "Interrupted: the worker stopped or lost contact.");

/** What a gateway asks of a worker. A line carries either one `join`, or one connection from `open` to `close`. */
export type WorkerMethods = {
  /** Returns why it cannot serve an agent, by the agent's id. */
  join(agents: ProbedAgent[]): Promise<Record<string, string>>;
  open(opening: Opening): Promise<void>;
  store(piece: { path: string; offset: number; base64: string }): Promise<void>;
  run(request: RemoteRequest): Promise<PlainEnd>;
  cancel(): void;
  steer(text: string): Promise<boolean>;
  models(): Promise<ModelInfo[]>;
  close(): Promise<void>;
};

/** What a worker asks of the gateway. */
export type GatewayMethods = {
  event(event: Exclude<RunEvent, RunEnd>): void;
  gate(call: ToolCall): Promise<Verdict>;
  ask(question: Question): Promise<string | undefined>;
  tool(call: { name: string; input: unknown }): Promise<ToolResult>;
  unasked(): void;
  /** The idle process has exited, or was ended to free memory. */
  gone(): void;
};
