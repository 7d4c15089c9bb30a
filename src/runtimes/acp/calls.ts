import { isDeepStrictEqual } from "node:util";
import type { RequestPermissionRequest, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { newId } from "../../core/ids.ts";
import type { ToolCall, Verdict } from "../../core/tool-call.ts";
import { asInput, readStandardCall, textsOf } from "./actions.ts";
import type { HookMessage, HookReply } from "./hooks.ts";
import type { Profile, Setting } from "./profile.ts";
import type { Turn } from "./turn.ts";

export const NO_TURN = "Tools work only while you answer a message. Stop here.";

/** One turn's tool calls. Each passes the gate once, whether a hook or the protocol asks about it. */
export class Calls {
  mayHaveStartedProcesses = false;
  /** Why the latest call was refused, until the model has said something. */
  unansweredRefusal: string | undefined;

  readonly #turn: Turn;
  readonly #profile: Profile;
  readonly #setting: Setting;
  /** By the agent's id. An update carries only what changed, and a permission request may carry nothing. */
  readonly #announced = new Map<string, ToolCallUpdate>();
  readonly #verdicts = new Map<string, Promise<Verdict>>();
  /** Each with the input by which it is recognised, where a hook gave no id. */
  readonly #running = new Map<string, unknown>();
  #openCalls = 0;

  constructor(turn: Turn, profile: Profile, setting: Setting) {
    this.#turn = turn;
    this.#profile = profile;
    this.#setting = setting;
  }

  update(update: ToolCallUpdate): void {
    const call = this.#merge(update);
    this.mayHaveStartedProcesses ||= this.#profile.traits.actsUnasked;
    const over = call.status === "completed" || call.status === "failed";
    const id = this.#idOf(call);
    const ranUnasked = !this.#profile.readHook && !this.#verdicts.has(id) && call.status === "completed";
    if (ranUnasked) {
      const { name, action } = readStandardCall(call, this.#setting);
      this.#verdicts.set(id, Promise.resolve({ allowed: true }));
      this.#start({ id, name, ...action });
      this.#turn.countStep();
    }
    if (!over || !this.#running.delete(id)) return;
    const output = textsOf(call).join("\n");
    this.#turn.events.push({ type: "tool-finished", callId: id, failed: call.status === "failed", output });
  }

  async answerHook({ toolName = "", toolArgs, toolCallId }: HookMessage["payload"]): Promise<HookReply> {
    const reading = await this.#profile.readHook?.(toolName, asInput(toolArgs), this.#setting);
    if (!reading) throw new Error("This agent has no hook");
    const call = { id: toolCallId ?? newId("call"), name: reading.name, ...reading.action };
    const verdict = await this.#gate(call, toolCallId ? undefined : toolArgs);
    if (verdict.allowed) return { permissionDecision: "allow", modifiedArgs: reading.input };
    return { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
  }

  async answerRequest({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    // Only a call that a hook let through may be asked about again: an id that an agent reuses earns nothing.
    const id = this.#idOf(this.#announced.get(toolCall.toolCallId) ?? toolCall);
    const earlier = this.#profile.readHook && this.#running.has(id) ? this.#verdicts.get(id) : undefined;
    const verdict = await (earlier ?? this.#gateAnnounced(this.#merge(toolCall)));
    // Never "always": the agent would stop asking.
    const option = options.find(({ kind }) => kind === (verdict.allowed ? "allow_once" : "reject_once"));
    if (!option || !this.#turn.working) return { outcome: { outcome: "cancelled" } };
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  }

  async #gateAnnounced(call: ToolCallUpdate): Promise<Verdict> {
    this.#verdicts.set(call.toolCallId, Promise.resolve({ allowed: false, reason: NO_TURN }));
    const reading = await this.#profile.readCall?.(call, this.#setting);
    const { name, action } = reading ?? readStandardCall(call, this.#setting);
    return this.#gate({ id: call.toolCallId, name, ...action });
  }

  async #gate(call: ToolCall, input?: unknown): Promise<Verdict> {
    const stopped: Verdict = { allowed: false, reason: NO_TURN };
    // Calls that overlap came from one answer of the model.
    if (this.#openCalls + this.#running.size === 0) this.#turn.countStep();
    if (!this.#turn.working) return stopped;
    this.#openCalls += 1;
    // A question left open would hang the agent's cancel.
    const pending = Promise.race([this.#turn.request.gate(call), this.#turn.stopped.then(() => stopped)]);
    this.#verdicts.set(call.id, pending);
    const verdict = await pending;
    this.#openCalls -= 1;
    if (!this.#turn.working) return stopped;
    this.unansweredRefusal = verdict.allowed ? undefined : verdict.reason;
    if (verdict.allowed) this.#start(call, input);
    return verdict;
  }

  #start(call: ToolCall, input?: unknown): void {
    this.mayHaveStartedProcesses ||= call.kind === "shell" || call.kind === "other";
    this.#running.set(call.id, input);
    this.#turn.events.push({ type: "tool-started", call });
  }

  #merge(update: ToolCallUpdate): ToolCallUpdate {
    const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call = { ...update, ...this.#announced.get(update.toolCallId), ...Object.fromEntries(changes) };
    this.#announced.set(update.toolCallId, call);
    return call;
  }

  #idOf({ toolCallId, rawInput }: ToolCallUpdate): string {
    const match = [...this.#running].find(([, input]) => input !== undefined && isDeepStrictEqual(input, rawInput));
    return match?.[0] ?? toolCallId;
  }
}
