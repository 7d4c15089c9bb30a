import type { SessionUpdate, StopReason } from "@agentclientprotocol/sdk";
import { type RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import { EventQueue } from "../event-queue.ts";
import { Calls } from "./calls.ts";
import { modelFailure, stepLimit, stopFailure, troubleIn } from "./failures.ts";
import type { Profile, Setting, Trouble } from "./profile.ts";

/** Left alone, the CLIs repeat a failing model call for one to four minutes. */
const MAX_FAILED_CALLS = 3;
const RETRY_BUDGET_MS = 10_000;

/** One message of ours, and the events that the agent's updates make for it. */
export class Turn {
  readonly events = new EventQueue();
  readonly request: RunRequest;
  readonly calls: Calls;
  /** Resolves once the turn is being stopped, or has ended. */
  readonly stopped: Promise<void>;
  /** Set once the turn is being stopped: by a cancel, or for this failure. */
  stopping: { failure?: RuntimeFailure } | undefined;
  /** Whether our hook has shown that the CLI runs it. */
  hookSeen = false;
  /** Whether the model has produced anything, and so the agent has a session worth resuming. */
  reachedModel = false;

  readonly #profile: Profile;
  readonly #setting: Setting;
  #onStopped = () => {};
  #steps = 0;
  #hasText = false;
  #atNewBlock = false;
  #messageId: string | null | undefined;
  #heldError: string | undefined;
  #trouble: { latest: Trouble; count: number; sinceMs: number } | undefined;
  #quotaTimer: NodeJS.Timeout | undefined;

  constructor(request: RunRequest, profile: Profile, setting: Setting) {
    this.request = request;
    this.#profile = profile;
    this.#setting = setting;
    this.calls = new Calls(this, profile, setting);
    this.stopped = new Promise((resolve) => (this.#onStopped = resolve));
  }

  get working(): boolean {
    return !this.stopping && !this.events.ended;
  }

  stop(failure?: RuntimeFailure): void {
    if (this.working) this.stopping = { failure };
    clearTimeout(this.#quotaTimer);
    this.#onStopped();
  }

  /** Called for each round of tool calls, since the model is asked again after every one. */
  countStep(): void {
    this.#steps += 1;
    if (this.#steps >= this.#setting.launch.maxSteps) this.stop(stepLimit(this.#profile, this.#setting.launch));
  }

  read(update: SessionUpdate): void {
    this.events.push({ type: "alive" });
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      if (update.sessionUpdate === "tool_call") this.#progress();
      this.#atNewBlock = true;
      this.calls.update(update);
    } else if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      // A late steer is answered in a second message, with no tool call between the two.
      if (update.messageId && update.messageId !== this.#messageId) this.#atNewBlock = true;
      this.#messageId = update.messageId;
      this.#readText(update.content.text);
    } else if (update.sessionUpdate === "agent_thought_chunk" && update.content.type === "text") {
      const trouble = this.#profile.troubleInThought?.(update.content.text);
      if (trouble) this.troubled(trouble);
      // Gemini announces a retry a second time, as a thought with `_meta.retry`.
      else if (!update._meta?.retry) this.#progress();
    }
  }

  troubled(latest: Trouble): void {
    const { count = 0, sinceMs = Date.now() } = this.#trouble ?? {};
    this.#trouble = { latest, count: count + 1, sinceMs };
    const failure = this.#failure(latest);
    const leftMs = sinceMs + RETRY_BUDGET_MS - Date.now();
    if (count + 1 >= MAX_FAILED_CALLS || (latest.retryInMs ?? 0) > leftMs) {
      this.stop(failure);
    } else if (failure.kind === "quota" && latest.retryInMs === undefined && this.working) {
      // The CLI has not said how long it will wait, and a server may have asked for minutes.
      this.#quotaTimer ??= setTimeout(() => this.stop(failure), leftMs);
    }
  }

  failureAfter(reason: StopReason): RuntimeFailure | undefined {
    if (this.#heldError) return this.#failure({ text: `${this.#heldError} ${this.#trouble?.latest.text ?? ""}` });
    if (reason === "end_turn" && this.#trouble) return this.#failure(this.#trouble.latest);
    return stopFailure(reason, this.#profile);
  }

  failureFrom(error: unknown): RuntimeFailure {
    const { text, status = this.#trouble?.latest.status } = troubleIn(error);
    return this.#failure({ text, status });
  }

  #failure(trouble: Trouble): RuntimeFailure {
    return modelFailure(trouble, this.#profile, this.#setting.launch);
  }

  #progress(): void {
    this.reachedModel = true;
    this.#trouble = undefined;
    clearTimeout(this.#quotaTimer);
    this.#quotaTimer = undefined;
    if (this.#profile.readHook && !this.hookSeen) {
      const message = `${this.#profile.title} did not run the gateway's hook, so its tools cannot be checked: switch hooks and plugins back on in its settings.`;
      this.stop(new RuntimeFailure("rejected", message));
    }
    // More followed, so it was the model's own text after all.
    const held = this.#heldError;
    this.#heldError = undefined;
    if (held) this.#say(held);
  }

  #readText(text: string): void {
    if (text === "") return;
    if (this.#profile.notice?.test(text)) {
      if (text.startsWith("Error")) this.#heldError = text;
      return;
    }
    this.#progress();
    this.#say(text);
  }

  #say(text: string): void {
    if (!this.working) return;
    const gap = this.#hasText && this.#atNewBlock ? "\n\n" : "";
    this.events.push({ type: "text", text: gap + text });
    this.#hasText = true;
    this.#atNewBlock = false;
    this.calls.unansweredRefusal = undefined;
  }
}
