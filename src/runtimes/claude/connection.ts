import { newId } from "../../core/ids.ts";
import type { Logger } from "../../core/log.ts";
import {
  type Connection,
  type Launch,
  type ModelInfo,
  type RunEnd,
  type RunEvent,
  type RunRequest,
  RuntimeFailure,
} from "../../core/runtime.ts";
import { JsonLines, type LinesEnd } from "../process/json-lines.ts";
import type { Child } from "../process/supervisor.ts";
import { apiFailure, exitFailure } from "./failures.ts";
import { GATE_HOOKS, refusal } from "./permissions.ts";
import type { ControlRequest, ControlResponse, Message } from "./protocol.ts";
import { Turn } from "./turn.ts";
import { UnaskedTurns } from "./unasked.ts";
import { UsageMeter } from "./usage.ts";

const START_TIMEOUT_MS = 60_000;
/** How long the CLI has to obey an interrupt before its process is ended. It usually takes 20 ms. */
const INTERRUPT_GRACE_MS = 2000;
/** A server that asks for a longer pause than this has failed the turn. */
const MAX_RETRY_DELAY_MS = 10_000;
/** The first that can be told to take a message verbatim. */
const OLDEST_VERSION = "2.1.248";
const INITIALIZE_ID = "initialize";

/** One `claude` process, which holds one conversation. */
export class ClaudeConnection implements Connection {
  readonly pid: number | undefined;
  readonly #child: Child;
  readonly #launch: Launch;
  readonly #log: Logger;
  readonly #lines: JsonLines<Message>;
  /** Resolves, with what to tell a turn, once every process is gone. */
  readonly #gone: Promise<RuntimeFailure>;
  readonly #meter = new UsageMeter();
  readonly #unasked = new UnaskedTurns();
  #onInitialized: ((response: ControlResponse) => void) | undefined;
  #models: ModelInfo[] = [];
  #resumeToken: string | undefined;
  #turn: Turn | undefined;
  #releaseTurn: (() => void) | undefined;
  #interruptTimer: NodeJS.Timeout | undefined;
  #closing = false;

  constructor(child: Child, launch: Launch, log: Logger, resumeToken?: string) {
    this.pid = child.process.pid;
    this.#child = child;
    this.#launch = launch;
    this.#log = log;
    this.#resumeToken = resumeToken;
    this.#lines = new JsonLines(child, (message) => this.#receive(message));
    this.#gone = this.#lines.ended.then((end) => this.#onExit(end));
  }

  get alive(): boolean {
    const { exitCode, signalCode } = this.#child.process;
    return !this.#closing && exitCode === null && signalCode === null;
  }

  /** Rejects with a `RuntimeFailure`, after ending the process. */
  async initialize(): Promise<void> {
    const answered = new Promise<ControlResponse>((resolve) => (this.#onInitialized = resolve));
    const request = {
      subtype: "initialize",
      hooks: GATE_HOOKS,
      appendSystemPrompt: this.#launch.systemPrompt,
    };
    this.#lines.send({ type: "control_request", request_id: INITIALIZE_ID, request });
    const timer = setTimeout(() => void this.close(), START_TIMEOUT_MS);
    const reply = await Promise.race([answered, this.#gone]);
    clearTimeout(timer);

    if (reply instanceof RuntimeFailure && !this.#closing) throw reply;
    if (reply instanceof RuntimeFailure || reply.subtype === "error") {
      await this.close();
      const message = "Claude Code did not get ready: run `claude` in the workspace to see what stops it.";
      throw new RuntimeFailure("crash", message, { cause: reply });
    }
    const version = reply.response?.claude_code_version ?? "0";
    if (version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) {
      await this.close();
      throw new RuntimeFailure("not-installed", "This version of Claude Code is too old: run `claude update`.");
    }
    this.#models = (reply.response?.models ?? []).map(({ value, displayName }) => ({
      id: value,
      name: displayName,
    }));
  }

  run(request: RunRequest): AsyncIterable<RunEvent> {
    return this.#begin(request, (turn) => {
      // The CLI would wait for these for ever, and they must not be judged by this sender's rights.
      for (const held of this.#unasked.takeRequests()) this.#route(held);
      this.#lines.send(turn.userMessage());
    });
  }

  onUnasked(listener: () => void): void {
    this.#unasked.listener = listener;
  }

  adopt(request: RunRequest): AsyncIterable<RunEvent> {
    return this.#begin(request, (turn) => {
      const { messages, goesOn } = this.#unasked.take();
      turn.adopt();
      for (const message of messages) this.#route(message);
      if (!goesOn) this.#endTurn(undefined);
    });
  }

  async steer(text: string): Promise<boolean> {
    if (!this.#turn?.working) return false;
    this.#lines.send(this.#turn.steeringMessage(text));
    return true;
  }

  #begin(request: RunRequest, start: (turn: Turn) => void): AsyncIterable<RunEvent> {
    const turn = new Turn(request, this.#launch);
    const resumeToken = this.#resumeToken;
    if (request.signal.aborted) {
      turn.events.end({ type: "cancelled", resumeToken });
    } else if (!this.alive) {
      void this.#gone.then((failure) => turn.events.end({ type: "failed", failure, resumeToken }));
    } else if (this.#turn) {
      const failure = new RuntimeFailure("rejected", "Claude Code is still busy: wait, or send /cancel.");
      turn.events.end({ type: "failed", failure, resumeToken });
    } else {
      const cancel = () => this.#interrupt(turn);
      request.signal.addEventListener("abort", cancel);
      this.#releaseTurn = () => request.signal.removeEventListener("abort", cancel);
      this.#turn = turn;
      start(turn);
    }
    return turn.events;
  }

  async models(): Promise<ModelInfo[]> {
    return this.#models;
  }

  async close(): Promise<void> {
    this.#closing = true;
    await this.#child.stop();
  }

  #receive(message: Message): void {
    if (message.type === "control_response" && message.response.request_id === INITIALIZE_ID) {
      this.#onInitialized?.(message.response);
    }
    if (message.type === "result") this.#meter.read(message);
    // The id is known sooner, but a session that never had a turn cannot be resumed.
    if (message.type === "assistant" || message.type === "user") {
      this.#resumeToken = message.session_id ?? this.#resumeToken;
    }

    const turn = this.#turn;
    const wasTakenUp = turn?.takenUp;
    if (turn || !this.#unasked.hold(message)) this.#route(message);
    if (!turn || wasTakenUp) return;
    if (turn.takenUp) this.#unasked.cutShort();
    else if (message.type !== "control_request") this.#unasked.hold(message);
  }

  #route(message: Message): void {
    if (message.type === "control_request") return void this.#answer(message.request_id, message.request);
    const turn = this.#turn;
    if (!turn) return;
    turn.read(message);
    if (turn.isEndedBy(message)) {
      this.#conclude(turn, message);
    } else if (message.type === "system" && (message.retry_delay_ms ?? 0) > MAX_RETRY_DELAY_MS) {
      const resetsAtMs = Date.now() + Number(message.retry_delay_ms);
      this.#interrupt(turn, apiFailure({ status: message.error_status, resetsAtMs }, this.#launch));
    }
  }

  async #answer(id: string, request: ControlRequest): Promise<void> {
    const reply = (body: object) =>
      this.#lines.send({ type: "control_response", response: { request_id: id, ...body } });
    if (request.subtype !== "hook_callback" && request.subtype !== "can_use_tool") {
      return reply({ subtype: "error", error: "Trunkline does not support this request." });
    }
    const response = await this.#turn?.permissions.answer(request).catch((error) => {
      this.#log.error({ err: error }, "Refused a Claude Code tool call that could not be read");
    });
    reply({ subtype: "success", response: response ?? refusal(request) });
  }

  #interrupt(turn: Turn, failure?: RuntimeFailure): void {
    if (turn.stopping) return;
    turn.stopping = { failure };
    const request = { subtype: "interrupt", cancel_queued: true };
    this.#lines.send({ type: "control_request", request_id: newId("r"), request });
    this.#interruptTimer = setTimeout(() => void this.close(), INTERRUPT_GRACE_MS);
  }

  #conclude(turn: Turn, last: Message): void {
    // An interrupt misses commands that detached or ignore signals, so the turn ends only with the whole tree.
    if (turn.stopping && turn.mayHaveStartedProcesses) void this.close();
    // After a failure the CLI would still answer it, with no turn to take the answer.
    if (turn.hasUnreadSteering && !turn.stopping)
      turn.stopping = { failure: last.type === "result" ? turn.failureIn(last) : undefined };
    if (turn.hasUnreadSteering) void this.close();
    if (this.#closing) return;
    if (last.type === "result") this.#endTurn(turn.failureIn(last));
    else this.#endTurn(new RuntimeFailure("transient", "Claude Code dropped the message: send it again."));
  }

  #onExit(end: LinesEnd): RuntimeFailure {
    const { exitCode, stderrTail, error } = end;
    if (!this.#closing) this.#log.warn({ exitCode, stderrTail, err: error }, "Claude Code exited");
    const failure = this.#closing
      ? new RuntimeFailure("crash", "Claude Code was shut down before it finished: send /continue to go on.")
      : exitFailure(end);
    this.#endTurn(failure);
    return failure;
  }

  #endTurn(reported: RuntimeFailure | undefined): void {
    const turn = this.#turn;
    if (!turn) return;
    this.#turn = undefined;
    this.#releaseTurn?.();
    clearTimeout(this.#interruptTimer);

    const usage = this.#meter.take();
    if (usage) turn.events.push({ type: "usage", usage });
    const failure = turn.stopping ? turn.stopping.failure : reported;
    if (failure) this.#log.warn({ kind: failure.kind, detail: failure.cause }, "A Claude Code turn failed");
    let end: RunEnd = turn.stopping ? { type: "cancelled" } : { type: "finished", model: turn.model };
    if (failure) end = { type: "failed", failure };
    turn.events.end({ ...end, resumeToken: this.#resumeToken });
  }
}
