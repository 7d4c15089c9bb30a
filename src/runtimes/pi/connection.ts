import { type ModelInfo, type RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import { promptBlocks } from "../briefing.ts";
import { CliConnection } from "../driver/connection.ts";
import { lostSession } from "../driver/failures.ts";
import { textsIn } from "../driver/saved.ts";
import { NO_TURN, Turn } from "../driver/turn.ts";
import type { LinesEnd } from "../process/json-lines.ts";
import { GATE_TITLE } from "./extension.ts";
import { startFailure, troubleIn } from "./failures.ts";
import { PROVIDER_NAME } from "./launch.ts";
import type { ChatMessage, Dialog, Event, Message, ToolUse } from "./protocol.ts";
import { confinement, toToolCall } from "./tool-calls.ts";

const DIALOGS = new Set(["select", "confirm", "input", "editor"]);

/** Pi would run `/name` as a command, or put a template or a skill in its place. */
const asPlainText = (text: string) => (/^\s*\//.test(text) ? `User: ${text}` : text);

/** One `pi` process, which holds one session. */
export class PiConnection extends CliConnection<Message> {
  #sessionId: string | undefined;
  #starting: Promise<unknown> | undefined;
  /** Why the turn's latest model call failed, if it did. */
  #error: string | undefined;

  initialize(resumeToken?: string): Promise<void> {
    return this.getReady(async () => {
      const state = await this.request<{ sessionId: string; messageCount: number }>({ type: "get_state" });
      // Given an id that it does not know, Pi starts an empty session under it.
      if (resumeToken && state.messageCount === 0) throw lostSession(this.cli);
      this.#sessionId = state.sessionId;
      this.resumeToken = resumeToken;
    });
  }

  async models(): Promise<ModelInfo[]> {
    type Listed = { models: { provider: string; id: string; name: string }[] };
    const { models } = await this.request<Listed>({ type: "get_available_models" });
    if (!this.launch.provider) return models.map(({ provider, id, name }) => ({ id: `${provider}/${id}`, name }));
    return models.filter(({ provider }) => provider === PROVIDER_NAME).map(({ id }) => ({ id }));
  }

  async steer(text: string): Promise<boolean> {
    const { turn } = this;
    try {
      await this.#starting;
      if (!turn?.working) return false;
      await this.request({ type: "steer", message: asPlainText(text) });
      if (turn.working) return true;
      // It may have come too late, and would then wait for the next turn.
      const left = await this.request<{ steering: string[] }>({ type: "clear_queue" });
      return left.steering.length === 0 && !turn.stopping;
    } catch {
      return false;
    }
  }

  protected newTurn(request: RunRequest): Turn {
    return new Turn(request, this.cli, this.launch);
  }

  protected async begin(turn: Turn): Promise<void> {
    const message = asPlainText(promptBlocks(turn.request).join("\n\n"));
    const images = turn.request.images.map((image) => ({
      type: "image",
      mimeType: image.mediaType,
      data: image.base64,
    }));
    this.#error = undefined;
    const starting = this.request<{ disposition?: string } | undefined>({ type: "prompt", message, images });
    this.#starting = starting.catch(() => {});
    const accepted = await starting.catch((error) => {
      throw error instanceof RuntimeFailure ? error : turn.failureFor(troubleIn(error.message));
    });
    if (accepted?.disposition !== "handled") return;
    throw new RuntimeFailure("rejected", "Pi did not pass the message to the model: check its extensions.");
  }

  protected async interrupt(turn: Turn): Promise<void> {
    // Until Pi has accepted the prompt, there is nothing to abort.
    await this.#starting;
    if (turn === this.turn) await Promise.all([this.request({ type: "clear_queue" }), this.request({ type: "abort" })]);
  }

  protected override exitFailure(end: LinesEnd): RuntimeFailure {
    return (this.#sessionId ? undefined : startFailure(end, this.launch)) ?? super.exitFailure(end);
  }

  protected receive(message: Message): void {
    if (message.type === "response") this.settleRequest(message.id, message.data, message.error);
    else if (message.type === "extension_ui_request") void this.#answer(message);
    else if (this.turn) this.#read(message, this.turn);
  }

  /** Another extension's dialog is dismissed, and so is a call that cannot be read, which refuses it. */
  async #answer({ id, method, title, placeholder = "" }: Dialog): Promise<void> {
    if (!DIALOGS.has(method)) return;
    const value = title === GATE_TITLE ? await this.#gate(placeholder).catch(() => undefined) : undefined;
    this.lines.send({ type: "extension_ui_response", id, ...(value ? { value } : { cancelled: true }) });
  }

  async #gate(question: string): Promise<string> {
    const use: ToolUse = JSON.parse(question);
    const call = toToolCall(use, this.launch);
    return JSON.stringify({ ...((await this.turn?.decide(call)) ?? NO_TURN), changes: confinement(call, use) });
  }

  #read(event: Event, turn: Turn): void {
    if (event.type === "message_update") {
      const { type, delta } = event.assistantMessageEvent;
      turn.progress();
      if (type === "text_start") turn.startBlock();
      if (type === "text_delta") turn.say(delta);
    } else if (event.type === "message_end" && event.message.role === "assistant") {
      this.#readAnswer(event.message, turn);
    } else if (event.type === "tool_execution_end") {
      turn.finishCall(event.toolCallId, event.isError, textsIn(event.result?.content).join("\n"));
    } else if (event.type === "turn_end" && event.message.stopReason !== "error") {
      // A call to an unknown tool never reaches the gate, and counts all the same.
      turn.endStep(event.toolResults.length > 0);
    } else if (event.type === "auto_retry_start") {
      turn.troubled({ ...troubleIn(event.errorMessage), retryInMs: event.delayMs });
    } else if (event.type === "agent_settled") {
      this.conclude(turn, this.#error === undefined ? undefined : turn.failureFor(troubleIn(this.#error)));
    }
  }

  #readAnswer({ model, stopReason, errorMessage = "", usage }: ChatMessage, turn: Turn): void {
    // Pi saves a session with its first answer.
    this.resumeToken = this.#sessionId;
    this.#error = stopReason === "error" || stopReason === "aborted" ? errorMessage : undefined;
    turn.model = model;
    if (!usage) return;
    const inputTokens = usage.input + usage.cacheRead + usage.cacheWrite;
    // A cost of nothing means that Pi knows no price.
    const costUsd = usage.cost.total || undefined;
    turn.charge({ inputTokens, outputTokens: usage.output, cachedTokens: usage.cacheRead, costUsd });
  }
}
