import {
  type Connection,
  type HistoryEntry,
  type ModelInfo,
  type RunEnd,
  type RunEvent,
  type RunRequest,
  RuntimeFailure,
} from "../../core/runtime.ts";
import { History, textMessage } from "./history.ts";
import { type Setting, Turn } from "./turn.ts";

/** A turn that failed. The gateway may send it again, with the same missed messages. */
interface FailedTurn {
  prompt: string;
  /** What it put into the history. */
  entries: HistoryEntry[];
  /** The history to go back to for a retry. Absent when the turn changed something, which the model must not forget. */
  before?: History;
}

const UNFINISHED = "[This turn was stopped before its end]";

function failed(kind: RuntimeFailure["kind"], message: string): RunEnd {
  return { type: "failed", failure: new RuntimeFailure(kind, message) };
}

/** One conversation, held in memory. A new connection is briefed from the transcript, so there is nothing to resume. */
export class ApiConnection implements Connection {
  #closed = false;
  readonly #setting: Setting;
  #history = new History();
  #inputTokens: number;
  #lastFailed: FailedTurn | undefined;
  #running: { turn: Turn; stop(): void } | undefined;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.#inputTokens = setting.endpoint.inputTokens;
  }

  get alive(): boolean {
    return !this.#closed && this.#setting.mcp?.alive !== false;
  }

  get pid(): number | undefined {
    return this.#setting.mcp?.pid;
  }

  async steer(text: string): Promise<boolean> {
    return this.#running?.turn.steer(text) ?? false;
  }

  async *run(request: RunRequest): AsyncGenerator<RunEvent> {
    const { model } = this.#setting.launch;
    if (!this.alive) yield failed("crash", "The conversation's connection was closed: send the message again.");
    else if (!model)
      yield failed("rejected", 'No model is chosen: pick one from /model list, or set the agent\'s "model".');
    else yield yield* this.#runTurn(request, model);
  }

  models(): Promise<ModelInfo[]> {
    return this.#setting.endpoint.models();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#running?.stop();
    await this.#running?.turn.toolbox.idle();
    await this.#setting.mcp?.close();
  }

  async *#runTurn(request: RunRequest, model: string): AsyncGenerator<RunEvent, RunEnd> {
    const missed = this.#catchUp(request);
    const draft = this.#history.copy();
    draft.addPrompt(request);

    const controller = new AbortController();
    const stop = () => controller.abort();
    const turn = new Turn(this.#setting, { ...request, signal: controller.signal }, draft, this.#inputTokens);
    this.#running = { turn, stop };
    request.signal.addEventListener("abort", stop);
    if (request.signal.aborted) stop();

    try {
      yield* turn.run();
      this.#history = draft;
      this.#inputTokens = turn.inputTokens;
      this.#lastFailed = undefined;
      return { type: "finished", model };
    } catch (error) {
      const end: RunEnd = controller.signal.aborted ? { type: "cancelled" } : this.#endOf(error);
      const entries = [...missed, { role: "user" as const, text: request.prompt }];
      const before = turn.toolbox.changedSomething ? undefined : this.#history;
      this.#lastFailed = end.type === "failed" ? { prompt: request.prompt, entries, before } : undefined;
      // A prompt that the provider will not take would spoil every later request too.
      const unwanted = end.type === "failed" && end.failure.kind === "rejected" && !turn.progressed;
      if (!unwanted) {
        draft.add(textMessage("assistant", UNFINISHED));
        this.#history = draft;
      }
      return end;
    } finally {
      request.signal.removeEventListener("abort", stop);
      this.#running = undefined;
    }
  }

  /** Adds what was missed, leaving out what a failed turn has added already. Returns all that is now known. */
  #catchUp({ prompt, missed }: RunRequest): HistoryEntry[] {
    const { entries = [], before, prompt: failedPrompt } = this.#lastFailed ?? {};
    if (before && prompt === failedPrompt) this.#history = before;
    const isNew = (entry: HistoryEntry) =>
      !entries.some(({ role, text }) => role === entry.role && text === entry.text);
    const fresh = missed.filter(isNew);
    this.#history.addMissed(fresh);
    return [...entries, ...fresh];
  }

  #endOf(error: unknown): RunEnd {
    if (error instanceof RuntimeFailure) return { type: "failed", failure: error };
    this.#setting.log.error({ err: error }, "The agent loop failed");
    return failed("crash", "The agent loop failed: `trunkline daemon logs` has the details.");
  }
}
