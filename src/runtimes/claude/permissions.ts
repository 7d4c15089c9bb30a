import type { Launch } from "../../core/runtime.ts";
import { PATIENCE_SECONDS } from "../driver/launch.ts";
import type { ToolInput } from "../driver/tool-calls.ts";
import { type AskedQuestion, NO_TURN, type Turn } from "../driver/turn.ts";
import type { ControlRequest, ToolUse } from "./protocol.ts";
import { confinedInput, toToolCall } from "./tool-calls.ts";

/** Unlike the permission prompt, this hook also sees what the CLI or its settings would allow unasked. */
export const GATE_HOOKS = { PreToolUse: [{ hookCallbackIds: ["gate"], timeout: PATIENCE_SECONDS }] };

type Decision = { allowed: true; input?: ToolInput } | { allowed: false; reason: string };

const NO_ANSWER: Decision = { allowed: false, reason: "Nobody answered. Go on without an answer, or stop." };

function replyTo(request: ControlRequest, decision: Decision): object {
  if (request.subtype === "can_use_tool") {
    if (!decision.allowed) return { behavior: "deny", message: decision.reason };
    return { behavior: "allow", updatedInput: decision.input ?? request.input };
  }
  const output = decision.allowed
    ? { permissionDecision: "allow", updatedInput: decision.input }
    : { permissionDecision: "deny", permissionDecisionReason: decision.reason };
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...output } };
}

/** Always a plain denial, never an error: after an error from the hook, the CLI runs what its settings allow. */
export function refusal(request: ControlRequest): object {
  return replyTo(request, NO_TURN);
}

/** Answers the CLI's permission requests for one turn. */
export class Permissions {
  readonly #turn: Turn;
  readonly #launch: Launch;
  /** The CLI asks a second time about some calls that the hook allowed, such as writes under `.claude/`. */
  readonly #decisions = new Map<string, Decision>();

  constructor(turn: Turn, launch: Launch) {
    this.#turn = turn;
    this.#launch = launch;
  }

  async answer(request: ControlRequest): Promise<object> {
    if (!this.#turn.working) return refusal(request);
    const decision = await this.#decide(request);
    return this.#turn.working ? replyTo(request, decision) : refusal(request);
  }

  async #decide(request: ControlRequest): Promise<Decision> {
    if (request.subtype === "hook_callback") return this.#gate(request.input);
    const use = { ...request, tool_input: request.input };
    const decision = this.#decisions.get(keyOf(use)) ?? (await this.#gate(use));
    return decision.allowed && use.tool_name === "AskUserQuestion" ? this.#ask(request.input) : decision;
  }

  async #gate(use: ToolUse): Promise<Decision> {
    const call = toToolCall(use, this.#launch);
    const verdict = await this.#turn.decide(call);
    const decision = verdict.allowed ? { ...verdict, input: confinedInput(call, use.tool_input) } : verdict;
    this.#decisions.set(keyOf(use), decision);
    return decision;
  }

  async #ask(input: ToolInput): Promise<Decision> {
    const answers = await this.#turn.askAll(input.questions as AskedQuestion[]);
    if (answers.length === 0) return NO_ANSWER;
    const byQuestion = Object.fromEntries(answers.map(([{ question }, answer]) => [question, answer]));
    return { allowed: true, input: { ...input, answers: byQuestion } };
  }
}

function keyOf(use: ToolUse): string {
  return `${use.tool_name} ${use.tool_use_id}`;
}
