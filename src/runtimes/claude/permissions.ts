import type { Launch, RunRequest } from "../../core/runtime.ts";
import type { ToolCall } from "../../core/tool-call.ts";
import type { ControlRequest, ToolInput, ToolUse } from "./protocol.ts";
import { confinedInput, toToolCall } from "./tool-calls.ts";

/** Longer than any approval stays open. The CLI blocks a call whose hook times out. */
const HOOK_TIMEOUT_SECONDS = 24 * 3600;

/** Unlike the permission prompt, this hook also sees what the CLI or its settings would allow unasked. */
export const GATE_HOOKS = { PreToolUse: [{ hookCallbackIds: ["gate"], timeout: HOOK_TIMEOUT_SECONDS }] };

type Decision = { allowed: true; input?: ToolInput } | { allowed: false; reason: string };

const NO_TURN: Decision = {
  allowed: false,
  reason: "Tools work only while you answer a message. Stop here.",
};
const NO_ANSWER: Decision = { allowed: false, reason: "Nobody answered. Go on without an answer, or stop." };

interface AskedQuestion {
  question: string;
  options?: { label: string }[];
}

export interface GatedTurn {
  readonly request: RunRequest;
  /** False before the CLI has taken up the message, and again once the turn is being stopped. */
  readonly working: boolean;
  toolAllowed(call: ToolCall): void;
}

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
  readonly #turn: GatedTurn;
  readonly #launch: Launch;
  /** The CLI asks a second time about some calls that the hook allowed, such as writes under `.claude/`. */
  readonly #decisions = new Map<string, Decision>();

  constructor(turn: GatedTurn, launch: Launch) {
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
    const verdict = await this.#turn.request.gate(call);
    const decision = verdict.allowed ? { ...verdict, input: confinedInput(call, use.tool_input) } : verdict;
    this.#decisions.set(keyOf(use), decision);
    if (verdict.allowed && this.#turn.working) this.#turn.toolAllowed(call);
    return decision;
  }

  async #ask(input: ToolInput): Promise<Decision> {
    const answers = new Map<string, string>();
    for (const { question, options = [] } of input.questions as AskedQuestion[]) {
      if (!this.#turn.working) break;
      const answer = await this.#turn.request.ask({
        text: question,
        options: options.map(({ label }) => label),
      });
      if (answer === undefined) break;
      answers.set(question, answer);
    }
    if (answers.size === 0) return NO_ANSWER;
    return { allowed: true, input: { ...input, answers: Object.fromEntries(answers) } };
  }
}

function keyOf(use: ToolUse): string {
  return `${use.tool_name} ${use.tool_use_id}`;
}
