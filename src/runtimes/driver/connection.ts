import type { Logger } from "../../core/log.ts";
import {
  type Connection,
  type Launch,
  type ModelInfo,
  type RunEvent,
  type RunRequest,
  RuntimeFailure,
} from "../../core/runtime.ts";
import type { CliFacts } from "../clis.ts";
import { JsonLines, type LinesEnd, LineTooLong, MAX_LINE_BYTES } from "../process/json-lines.ts";
import type { Child } from "../process/supervisor.ts";
import { crash, notReady, tooOld } from "./failures.ts";
import type { Turn } from "./turn.ts";

const START_TIMEOUT_MS = 60_000;
/** How long a CLI has to obey an interrupt before its process is ended. It usually takes 20 ms. */
const INTERRUPT_GRACE_MS = 3000;
/** After a command the process is ended anyway, and the wait only lets it save its session. */
const GRACE_AFTER_COMMAND_MS = 2000;
const REFUSED_OPTION = /unknown (option|argument|variant)|unexpected argument/i;

/** The life of a CLI process that holds one conversation. A subclass speaks its protocol. */
export abstract class CliConnection<Message, OwnTurn extends Turn = Turn> implements Connection {
  readonly pid: number | undefined;
  /** Resolves, with what to tell a turn, once every process is gone. */
  readonly gone: Promise<RuntimeFailure>;
  protected readonly cli: CliFacts;
  protected readonly launch: Launch;
  protected readonly log: Logger;
  protected readonly lines: JsonLines<Message>;
  protected turn: OwnTurn | undefined;
  /** Set it only once the CLI has saved a turn: a conversation that had none cannot be resumed. */
  protected resumeToken: string | undefined;
  readonly #child: Child;
  readonly #awaited = new Map<string, { resolve(result: never): void; reject(error: Error): void }>();
  #requestCount = 0;
  #interruptTimer: NodeJS.Timeout | undefined;
  /** Set once we end the process ourselves. */
  #closedWith: RuntimeFailure | undefined;

  constructor(cli: CliFacts, child: Child, launch: Launch, log: Logger) {
    this.pid = child.process.pid;
    this.cli = cli;
    this.launch = launch;
    this.log = log;
    this.#child = child;
    this.lines = new JsonLines(child, (message) => {
      this.receive(message);
      this.turn?.events.push({ type: "alive" });
    });
    this.gone = this.lines.ended.then((end) => this.#onExit(end));
  }

  abstract models(): Promise<ModelInfo[]>;
  protected abstract newTurn(request: RunRequest): OwnTurn;
  /** Should it throw, the process is ended as one that has crashed. */
  protected abstract receive(message: Message): void;
  /** Hands the turn to the CLI. */
  protected abstract begin(turn: OwnTurn): Promise<void>;
  /** Asks the CLI to drop the turn, whose end it then reports as usual. */
  protected abstract interrupt(turn: OwnTurn): Promise<unknown>;

  get alive(): boolean {
    const { exitCode, signalCode } = this.#child.process;
    return !this.#closedWith && exitCode === null && signalCode === null;
  }

  run(request: RunRequest): AsyncIterable<RunEvent> {
    return this.startTurn(request, (turn) => this.begin(turn));
  }

  close(): Promise<void> {
    const message = `${this.cli.title} was shut down before it finished: send /continue to go on.`;
    return this.#closeWith(new RuntimeFailure("crash", message));
  }

  /** Runs the opening exchange. Rejects with a `RuntimeFailure`, after ending the process. */
  protected async getReady(exchange: () => Promise<void>): Promise<void> {
    const timer = setTimeout(() => void this.#closeWith(notReady(this.cli)), START_TIMEOUT_MS);
    try {
      await exchange();
    } catch (error) {
      const failure = this.alive ? this.#typed(error, notReady) : await this.gone;
      await this.close();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  protected startTurn(request: RunRequest, begin: (turn: OwnTurn) => Promise<void>): AsyncIterable<RunEvent> {
    const turn = this.newTurn(request);
    const refuse = (failure?: RuntimeFailure) => turn.end(failure, this.resumeToken);
    if (turn.stopping) {
      refuse();
    } else if (!this.alive) {
      void this.gone.then(refuse);
    } else if (this.turn) {
      refuse(new RuntimeFailure("rejected", `${this.cli.title} is still busy: wait, or send /cancel.`));
    } else {
      this.turn = turn;
      turn.onStop = () => this.#interruptInTime(turn);
      begin(turn).catch((error) => this.conclude(turn, this.#typed(error, crash)));
    }
    return turn.events;
  }

  /** Sends the message with an id. Rejects with the CLI's refusal, or with a `RuntimeFailure` if it has gone. */
  protected request<Result>(message: object, idField = "id"): Promise<Result> {
    if (!this.alive) return this.gone.then((failure) => Promise.reject(failure));
    const id = `request-${++this.#requestCount}`;
    this.lines.send({ [idField]: id, ...message });
    return new Promise((resolve, reject) => this.#awaited.set(id, { resolve, reject }));
  }

  protected settleRequest(id: string, result: unknown, refusal?: string): void {
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    if (refusal === undefined) awaited?.resolve(result as never);
    else awaited?.reject(new Error(refusal));
  }

  /** Call it when the CLI has said its last about the turn. */
  protected conclude(turn: OwnTurn, failure?: RuntimeFailure): void {
    if (turn !== this.turn) return;
    // An interrupt misses commands that detached or ignore signals, so the turn ends only with the whole tree.
    if (turn.stopping && turn.mayHaveStartedProcesses) void this.close();
    if (!this.#closedWith) this.endTurn(failure);
  }

  protected endTurn(reported: RuntimeFailure | undefined): void {
    const end = this.turn?.end(reported, this.resumeToken);
    this.turn = undefined;
    clearTimeout(this.#interruptTimer);
    if (end?.type !== "failed") return;
    this.log.warn({ kind: end.failure.kind, detail: end.failure.cause }, `A turn of ${this.cli.title} failed`);
  }

  /** Why the process ended by itself. */
  protected exitFailure(end: LinesEnd): RuntimeFailure {
    if (end.error instanceof LineTooLong) {
      const message = `${this.cli.title} sent a message of over ${MAX_LINE_BYTES / 2 ** 20} MB, and was stopped: ask for less at once.`;
      return new RuntimeFailure("rejected", message);
    }
    return REFUSED_OPTION.test(end.stderrTail) ? tooOld(this.cli, end) : crash(this.cli, end);
  }

  #interruptInTime(turn: OwnTurn): void {
    const graceMs = turn.mayHaveStartedProcesses ? GRACE_AFTER_COMMAND_MS : INTERRUPT_GRACE_MS;
    this.#interruptTimer = setTimeout(() => void this.close(), graceMs);
    this.interrupt(turn).catch((error) => this.log.debug({ err: error }, "An interrupt was refused"));
  }

  async #closeWith(failure: RuntimeFailure): Promise<void> {
    this.#closedWith ??= failure;
    await this.#child.stop();
    await this.gone;
  }

  #typed(error: unknown, otherwise: typeof crash): RuntimeFailure {
    if (error instanceof RuntimeFailure) return error;
    this.log.warn({ err: error }, `${this.cli.title} refused a request`);
    return otherwise(this.cli, error);
  }

  #onExit(end: LinesEnd): RuntimeFailure {
    const { exitCode, stderrTail, error } = end;
    if (!this.#closedWith) this.log.warn({ exitCode, stderrTail, err: error }, `${this.cli.title} exited`);
    const failure = this.#closedWith ?? this.exitFailure(end);
    this.endTurn(failure);
    for (const { reject } of this.#awaited.values()) reject(failure);
    return failure;
  }
}
