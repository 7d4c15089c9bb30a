import type { RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import type { ToolCall } from "../../core/tool-call.ts";
import { EventQueue } from "../event-queue.ts";

/** One message of ours: the events that it has made, and what it has under way. */
export class Turn {
  readonly events = new EventQueue();
  readonly request: RunRequest;
  /** Calls that the gate allowed and that have not finished, by id. */
  readonly runningCalls = new Map<string, ToolCall>();
  /** Set once the turn is being stopped: by a cancel, or for this failure. */
  stopping: { failure?: RuntimeFailure } | undefined;
  mayHaveStartedProcesses = false;
  model: string | undefined;
  /** Model calls that are over. */
  steps = 0;
  stepCalledTools = false;
  #hasText = false;
  #atNewBlock = false;

  constructor(request: RunRequest) {
    this.request = request;
  }

  get working(): boolean {
    return !this.stopping && !this.events.ended;
  }

  startBlock(): void {
    this.#atNewBlock = true;
  }

  say(text: string): void {
    if (text === "" || !this.working) return;
    const gap = this.#hasText && this.#atNewBlock ? "\n\n" : "";
    this.events.push({ type: "text", text: gap + text });
    this.#hasText = true;
    this.#atNewBlock = false;
  }

  startCall(call: ToolCall): void {
    this.mayHaveStartedProcesses ||= call.kind === "shell" || call.kind === "other";
    this.runningCalls.set(call.id, call);
    this.events.push({ type: "tool-started", call });
  }

  finishCall(callId: string, failed: boolean, output: string): void {
    if (this.runningCalls.delete(callId)) this.events.push({ type: "tool-finished", callId, failed, output });
  }
}
