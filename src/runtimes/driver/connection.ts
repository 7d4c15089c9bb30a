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
import { plural } from "../../core/text.ts";
import type { ToolCall, Verdict } from "../../core/tool-call.ts";
import { JsonLines, type LinesEnd } from "../process/json-lines.ts";
import type { Child } from "../process/supervisor.ts";
import { type CliIdentity, crash } from "./failures.ts";
import { Turn } from "./turn.ts";

const START_TIMEOUT_MS = 60_000;
/** How long the CLI has to obey an interrupt before its process is ended. It usually takes 20 ms. */
const INTERRUPT_GRACE_MS = 2000;
const NO_TURN: Verdict = { allowed: false, reason: "The turn is over, so nothing more may run." };

/** The life of a CLI that holds one conversation and answers numbered requests. A subclass speaks its protocol. */
export abstract class CliConnection<Message> implements Connection {
  readonly pid: number | undefined;
  protected readonly launch: Launch;
  protected readonly lines: JsonLines<Message>;
  /** Resolves, with what to tell a turn, once every process is gone. */
  protected readonly gone: Promise<RuntimeFailure>;
  protected turn: Turn | undefined;
  /** Set it only once the CLI has saved a turn: a conversation that had none cannot be resumed. */
  protected resumeToken: string | undefined;
  readonly #cli: CliIdentity;
  readonly #child: Child;
  readonly #log: Logger;
  readonly #awaited = new Map<string, PromiseSettlers>();
  #requestCount = 0;
  #releaseTurn: (() => void) | undefined;
  #interruptTimer: NodeJS.Timeout | undefined;
  #closing = false;

  constructor(cli: CliIdentity, child: Child, launch: Launch, log: Logger) {
    this.pid = child.process.pid;
    this.launch = launch;
    this.#cli = cli;
    this.#child = child;
    this.#log = log;
    this.lines = new JsonLines(child, (message) => {
      this.receive(message);
      this.turn?.events.push({ type: "alive" });
    });
    this.gone = this.lines.ended.then((end) => this.#onExit(end));
  }

  abstract models(): Promise<ModelInfo[]>;
  protected abstract receive(message: Message): void;
  /** Hands the turn to the CLI. */
  protected abstract begin(turn: Turn): Promise<void>;
  /** Asks the CLI to drop the turn, whose end it then reports as usual. */
  protected abstract interrupt(turn: Turn): Promise<void>;
  protected abstract exitFailure(end: LinesEnd): RuntimeFailure;

  get alive(): boolean {
    const { exitCode, signalCode } = this.#child.process;
    return !this.#closing && exitCode === null && signalCode === null;
  }

  run(request: RunRequest): AsyncIterable<RunEvent> {
    const turn = new Turn(request);
    const { resumeToken } = this;
    if (request.signal.aborted) {
      turn.events.end({ type: "cancelled", resumeToken });
    } else if (!this.alive) {
      void this.gone.then((failure) => turn.events.end({ type: "failed", failure, resumeToken }));
    } else if (this.turn) {
      const failure = new RuntimeFailure("rejected", `${this.#cli.title} is still busy: wait, or send /cancel.`);
      turn.events.end({ type: "failed", failure, resumeToken });
    } else {
      const cancel = () => this.stop(turn);
      request.signal.addEventListener("abort", cancel);
      this.#releaseTurn = () => request.signal.removeEventListener("abort", cancel);
      this.turn = turn;
      this.begin(turn).catch((error) => this.conclude(turn, this.#typed(error)));
    }
    return turn.events;
  }

  async close(): Promise<void> {
    this.#closing = true;
    await this.#child.stop();
  }

  /** Runs the opening exchange. Rejects with a `RuntimeFailure`, after ending the process. */
  protected async getReady(exchange: () => Promise<void>): Promise<void> {
    const timer = setTimeout(() => void this.#child.stop(), START_TIMEOUT_MS);
    try {
      await exchange();
    } catch (error) {
      await this.close();
      throw this.#typed(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends the message with an id. Rejects with the CLI's refusal, or with a `RuntimeFailure` if it has gone. */
  protected request<Result>(message: object): Promise<Result> {
    if (!this.alive) return this.gone.then((failure) => Promise.reject(failure));
    const id = `request-${++this.#requestCount}`;
    this.lines.send({ id, ...message });
    return new Promise((resolve, reject) => this.#awaited.set(id, { resolve, reject }));
  }

  protected settleRequest(id: string, result: unknown, refusal?: string): void {
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    if (refusal === undefined) awaited?.resolve(result as never);
    else awaited?.reject(new Error(refusal));
  }

  /** Puts a call to the running turn's gate. */
  protected async decide(call: ToolCall): Promise<Verdict> {
    const { turn } = this;
    if (!turn) return NO_TURN;
    turn.stepCalledTools = true;
    this.#enforceStepLimit(turn);
    if (!turn.working) return NO_TURN;
    const verdict = await turn.request.gate(call);
    if (!turn.working) return NO_TURN;
    if (verdict.allowed) turn.startCall(call);
    return verdict;
  }

  /** Call it when a model call and its tool calls are over. */
  protected endStep(turn: Turn): void {
    turn.steps += 1;
    this.#enforceStepLimit(turn);
    turn.stepCalledTools = false;
  }

  /** With no failure, the turn ends as cancelled. */
  protected stop(turn: Turn, failure?: RuntimeFailure): void {
    if (!turn.working) return;
    turn.stopping = { failure };
    this.#interruptTimer = setTimeout(() => void this.close(), INTERRUPT_GRACE_MS);
    this.interrupt(turn).catch((error) => this.#log.debug({ err: error }, "An interrupt was refused"));
  }

  /** Call it when the CLI has said its last about the turn. */
  protected conclude(turn: Turn, failure?: RuntimeFailure): void {
    if (turn !== this.turn) return;
    // An interrupt misses commands that detached or ignore signals, so the turn ends only with the whole tree.
    if (turn.stopping && turn.mayHaveStartedProcesses) void this.close();
    if (!this.#closing) this.#endTurn(failure);
  }

  #enforceStepLimit(turn: Turn): void {
    const { maxSteps } = this.launch;
    if (!turn.stepCalledTools || turn.steps < maxSteps) return;
    const message = `${this.#cli.title} stopped at its limit of ${plural(maxSteps, "step")}: send /continue to go on.`;
    this.stop(turn, new RuntimeFailure("rejected", message));
  }

  #typed(error: unknown): RuntimeFailure {
    if (error instanceof RuntimeFailure) return error;
    this.#log.warn({ err: error }, `${this.#cli.title} refused a request`);
    return crash(this.#cli, error);
  }

  #onExit(end: LinesEnd): RuntimeFailure {
    const { title } = this.#cli;
    const { exitCode, stderrTail, error } = end;
    if (!this.#closing) this.#log.warn({ exitCode, stderrTail, err: error }, `${title} exited`);
    const failure = this.#closing
      ? new RuntimeFailure("crash", `${title} was shut down before it finished: send /continue to go on.`)
      : this.exitFailure(end);
    this.#endTurn(failure);
    for (const { reject } of this.#awaited.values()) reject(failure);
    return failure;
  }

  #endTurn(reported: RuntimeFailure | undefined): void {
    const { turn } = this;
    if (!turn) return;
    this.turn = undefined;
    this.#releaseTurn?.();
    clearTimeout(this.#interruptTimer);

    const failure = turn.stopping ? turn.stopping.failure : reported;
    if (failure) this.#log.warn({ kind: failure.kind, detail: failure.cause }, `A ${this.#cli.title} turn failed`);
    let end: RunEnd = turn.stopping ? { type: "cancelled" } : { type: "finished", model: turn.model };
    if (failure) end = { type: "failed", failure };
    for (const callId of turn.runningCalls.keys()) turn.finishCall(callId, end.type !== "finished", "");
    turn.events.end({ ...end, resumeToken: this.resumeToken });
  }
}

interface PromiseSettlers {
  resolve(result: never): void;
  reject(error: Error): void;
}
