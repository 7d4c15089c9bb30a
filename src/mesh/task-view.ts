// A turn as an A2A task. Nothing is stored for this: it is all read from the turn, its activity and its approvals.
import { Artifact, Message, Part, type StreamResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import type { TurnEvent } from "../core/events.ts";
import type { Principal } from "../core/principal.ts";
import { hasEnded, type Turn, type TurnState } from "../core/turn.ts";
import { mayAnswer, type OpenRequest } from "../sessions/approvals/records.ts";
import type { Pipeline } from "../sessions/index.ts";
import { filePart } from "./content.ts";
import { MAX_INLINE_BYTES } from "./terms.ts";

const ANSWER = "answer";

export const TASK_STATES: Record<TurnState, TaskState> = {
  queued: TaskState.TASK_STATE_SUBMITTED,
  running: TaskState.TASK_STATE_WORKING,
  done: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
  interrupted: TaskState.TASK_STATE_FAILED,
};

type Parts = Pick<Pipeline, "activity" | "approvals" | "attachments" | "executor" | "turnRecords">;

export const contextOf = (turn: Turn) => turn.origin.mesh?.contextId ?? "";

const answerArtifact = (text: string) => Artifact.fromJSON({ artifactId: ANSWER, name: ANSWER, parts: [{ text }] });

function messageOf(turn: Turn, messageId: string, text: string, more: object = {}): Message {
  const ids = { messageId, taskId: turn.id, contextId: contextOf(turn) };
  return Message.fromJSON({ ...ids, role: "ROLE_AGENT", parts: [{ text }], ...more });
}

function requestMessage(turn: Turn, request: OpenRequest, viewer: Principal): Message {
  const metadata = { request: request.id, mayAnswer: mayAnswer(viewer, request) };
  if (request.kind === "question") {
    const { text, options } = request;
    const lines = [text, ...options.map((option, index) => `${index + 1}. ${option}`)];
    return messageOf(turn, request.id, lines.join("\n"), { metadata: { ...metadata, question: { text, options } } });
  }
  const { agent, tool, summary, reason } = request;
  const advice = metadata.mayAnswer ? 'Answer "allow" or "deny".' : "An owner of this gateway has to answer.";
  const text = `${agent} asks to use ${tool}:\n\n${summary}\n\n${reason} ${advice}`;
  return messageOf(turn, request.id, text, { metadata: { ...metadata, approval: { tool, summary, reason } } });
}

/** Tasks as one caller sees them. */
export class TaskView {
  readonly #parts: Parts;
  readonly #viewer: Principal;
  readonly #baseUrl: string;

  constructor(parts: Parts, viewer: Principal, baseUrl: string) {
    this.#parts = parts;
    this.#viewer = viewer;
    this.#baseUrl = baseUrl;
  }

  requestsOf(turn: Turn): OpenRequest[] {
    return this.#parts.approvals.openIn(turn.sessionId).filter(({ turnId }) => turnId === turn.id);
  }

  /** The text and status are those of the moment of the call; only the files are read later. */
  async task(turnId: string, { historyLength = 1, includeArtifacts = true, linksOnly = false } = {}): Promise<Task> {
    const turn = this.#turn(turnId);
    const text = this.#answerOf(turn);
    const status = this.#status(turn);
    const input = messageOf(turn, turn.origin.mesh?.messageId ?? "", turn.text, { role: "ROLE_USER" });
    const answer = text ? [answerArtifact(text)] : [];
    const { inputTokens = 0, outputTokens = 0 } = turn.usage ?? {};
    return {
      id: turn.id,
      contextId: contextOf(turn),
      status,
      history: historyLength > 0 ? [input] : [],
      artifacts: includeArtifacts ? [...answer, ...(await this.#files(turn, linksOnly))] : [],
      metadata: { agent: turn.agent, inputTokens, outputTokens },
    };
  }

  /** Resolves once the task has ended or needs input. */
  async settled(turnId: string, signal: AbortSignal): Promise<void> {
    const isSettled = (turn: Turn) => hasEnded(turn) || this.requestsOf(turn).length > 0;
    const events = this.#watch(turnId, signal);
    try {
      while (!isSettled(this.#turn(turnId)) && !signal.aborted) await events.next();
    } finally {
      events.stop();
    }
  }

  /** The task as it stands, then its changes. A send's stream also ends where input is needed. */
  async *stream(turnId: string, signal: AbortSignal, { pauses }: { pauses: boolean }): AsyncGenerator<StreamResponse> {
    const turn = this.#turn(turnId);
    const ids = { taskId: turnId, contextId: contextOf(turn), metadata: undefined };
    const update = (artifact: Artifact, append: boolean, lastChunk: boolean): StreamResponse => ({
      payload: { $case: "artifactUpdate", value: { ...ids, artifact, append, lastChunk } },
    });
    const events = this.#watch(turnId, signal);
    try {
      let sent = this.#answerOf(turn);
      const first = await this.task(turnId);
      yield { payload: { $case: "task", value: first } };
      let status = first.status;
      let isOver = hasEnded(turn);
      while (!isOver && !signal.aborted && !(pauses && status?.state === TaskState.TASK_STATE_INPUT_REQUIRED)) {
        const event = await events.next();
        if (event?.type === "chunk") {
          yield update(answerArtifact(event.text), sent !== "", false);
          sent += event.text;
          continue;
        }
        if (event?.type === "reset") sent = "";
        const now = this.#turn(turnId);
        isOver = event?.type === "finished";
        if (hasEnded(now) && !isOver) continue;
        if (isOver) {
          const whole = this.#answerOf(now);
          if (whole || sent) yield update(answerArtifact(whole === sent ? "" : whole), whole === sent, true);
          for (const file of await this.#files(now)) yield update(file, false, true);
        }
        const next = this.#status(now);
        if (next.state === status?.state && next.message?.messageId === status.message?.messageId) continue;
        status = next;
        yield { payload: { $case: "statusUpdate", value: { ...ids, status } } };
      }
    } finally {
      events.stop();
    }
  }

  #watch(turnId: string, signal: AbortSignal) {
    const waiting: TurnEvent[] = [];
    let wake = () => {};
    const onAbort = () => wake();
    const unwatch = this.#parts.activity.watchTurn(turnId, ({ event }) => {
      waiting.push(event);
      wake();
    });
    signal.addEventListener("abort", onAbort);
    return {
      async next(): Promise<TurnEvent | undefined> {
        if (waiting.length === 0 && !signal.aborted) await new Promise<void>((resolve) => (wake = resolve));
        return waiting.shift();
      },
      stop() {
        unwatch();
        signal.removeEventListener("abort", onAbort);
      },
    };
  }

  #turn(id: string): Turn {
    const turn = this.#parts.turnRecords.get(id);
    if (!turn) throw new Error(`The turn ${id} is gone`);
    return turn;
  }

  #answerOf(turn: Turn): string {
    const live = this.#parts.executor.liveIn(turn.sessionId);
    return turn.response ?? (live?.turn.id === turn.id ? live.text : "");
  }

  #status(turn: Turn): TaskStatus {
    const timestamp = new Date(turn.finishedAtMs ?? turn.startedAtMs ?? turn.createdAtMs).toISOString();
    const [request] = hasEnded(turn) ? [] : this.requestsOf(turn);
    if (request) {
      const message = requestMessage(turn, request, this.#viewer);
      return { state: TaskState.TASK_STATE_INPUT_REQUIRED, message, timestamp };
    }
    const message = turn.error ? messageOf(turn, `${turn.id}-error`, turn.error) : undefined;
    return { state: TASK_STATES[turn.state], message, timestamp };
  }

  /** Only once the turn has ended. What does not fit in the reply is a link, for the caller's own token. */
  async #files(turn: Turn, linksOnly = false): Promise<Artifact[]> {
    const { activity, attachments } = this.#parts;
    const artifacts: Artifact[] = [];
    let roomBytes = MAX_INLINE_BYTES;
    for (const { event } of hasEnded(turn) ? activity.ofTurn(turn.id) : []) {
      const file = event.type === "file" && attachments.get(event.id);
      if (!file) continue;
      const fits = !linksOnly && file.sizeBytes <= roomBytes;
      if (fits) roomBytes -= file.sizeBytes;
      const link = { url: `${this.#baseUrl}/api/v1/files/${file.id}`, filename: file.name };
      const parts = [fits ? await filePart(file) : Part.fromJSON(link)];
      artifacts.push({ ...Artifact.fromJSON({ artifactId: file.id, name: file.name }), parts });
    }
    return artifacts;
  }
}
