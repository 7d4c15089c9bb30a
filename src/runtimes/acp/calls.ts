import { isDeepStrictEqual } from "node:util";
import type { RequestPermissionRequest, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { newId } from "../../core/ids.ts";
import type { ToolCall, Verdict } from "../../core/tool-call.ts";
import type { Turn } from "../driver/turn.ts";
import { asInput, readStandardCall, textsOf } from "./actions.ts";
import type { HookMessage, HookReply } from "./hooks.ts";
import type { Profile, Setting } from "./profile.ts";

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

/** One turn's tool calls. Each passes the gate once, whether a hook or the protocol asks about it. */
export class Calls {
  /** Why the latest call was refused, until the model has said something. */
  unansweredRefusal: string | undefined;

  readonly #turn: Turn;
  readonly #profile: Profile;
  readonly #setting: Setting;
  /** By the agent's id. An update carries only what changed, and a permission request may carry nothing. */
  readonly #announced = new Map<string, ToolCallUpdate>();
  /** The agent's ids of the calls that it asked about, or that have been shown. */
  readonly #accountedFor = new Set<string>();
  /** By our id, where a hook gave none of the agent's: such a call is recognised by its input. */
  readonly #inputs = new Map<string, unknown>();
  #callsAtGate = 0;

  constructor(turn: Turn, profile: Profile, setting: Setting) {
    this.#turn = turn;
    this.#profile = profile;
    this.#setting = setting;
  }

  update(update: ToolCallUpdate): void {
    const call = this.#merge(update);
    const id = this.#idOf(call);
    this.#turn.mayHaveStartedProcesses ||= this.#profile.traits.actsUnasked;
    const ranUnasked = !this.#profile.readHook && !this.#accountedFor.has(id) && call.status === "completed";
    if (ranUnasked) {
      const { name, action } = readStandardCall(call, this.#setting);
      this.#accountedFor.add(id);
      this.#turn.startCall({ id, name, ...action });
      this.#turn.endStep(true);
    }
    if (call.status !== "completed" && call.status !== "failed") return;
    this.#turn.finishCall(id, call.status === "failed", textsOf(call).join("\n"));
    // It holds the tool's whole output.
    this.#announced.delete(call.toolCallId);
  }

  async answerHook({ toolName = "", toolArgs, toolCallId }: HookMessage["payload"]): Promise<HookReply> {
    const reading = await this.#profile.readHook?.(toolName, asInput(toolArgs), this.#setting);
    if (!reading) throw new Error("This agent has no hook");
    const id = toolCallId ?? newId("call");
    if (!toolCallId) this.#inputs.set(id, toolArgs);
    const verdict = await this.#gate({ id, name: reading.name, ...reading.action });
    if (verdict.allowed) return { permissionDecision: "allow", modifiedArgs: reading.input };
    return { permissionDecision: "deny", permissionDecisionReason: verdict.reason };
  }

  async answerRequest({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    // Only a call that a hook let through may be asked about again: an id that an agent reuses earns nothing.
    const id = this.#idOf(this.#announced.get(toolCall.toolCallId) ?? toolCall);
    const passedHook = this.#profile.readHook && this.#turn.runningCalls.has(id);
    const allowed = passedHook || (await this.#gateAnnounced(this.#merge(toolCall))).allowed;
    // Never "always": the agent would stop asking.
    const option = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"));
    return option && this.#turn.working ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
  }

  async #gateAnnounced(call: ToolCallUpdate): Promise<Verdict> {
    this.#accountedFor.add(call.toolCallId);
    const reading = await this.#profile.readCall?.(call, this.#setting);
    const { name, action } = reading ?? readStandardCall(call, this.#setting);
    return this.#gate({ id: call.toolCallId, name, ...action });
  }

  async #gate(call: ToolCall): Promise<Verdict> {
    // Calls that overlap came from one answer of the model.
    if (this.#callsAtGate + this.#turn.runningCalls.size === 0) this.#turn.endStep(true);
    this.#callsAtGate += 1;
    const verdict = await this.#turn.decide(call);
    this.#callsAtGate -= 1;
    this.unansweredRefusal = verdict.allowed ? undefined : verdict.reason;
    return verdict;
  }

  #merge(update: ToolCallUpdate): ToolCallUpdate {
    const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call = { ...update, ...this.#announced.get(update.toolCallId), ...Object.fromEntries(changes) };
    this.#announced.set(update.toolCallId, call);
    return call;
  }

  #idOf({ toolCallId, rawInput }: ToolCallUpdate): string {
    const running = [...this.#turn.runningCalls.keys()];
    return (
      running.find((id) => this.#inputs.has(id) && isDeepStrictEqual(this.#inputs.get(id), rawInput)) ?? toolCallId
    );
  }
}
