import type { ClientContext, ContentBlock, SessionNotification } from "@agentclientprotocol/sdk";
import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import type { Logger } from "../../core/log.ts";
import {
  type Connection,
  type ModelInfo,
  type RunEnd,
  type RunEvent,
  type RunRequest,
  RuntimeFailure,
  type Usage,
} from "../../core/runtime.ts";
import { promptBlocks } from "../briefing.ts";
import type { LinesEnd } from "../process/json-lines.ts";
import type { Child } from "../process/supervisor.ts";
import { NO_TURN } from "./calls.ts";
import type { HookMessage, HookReply } from "./hooks.ts";
import { link } from "./link.ts";
import type { Profile, Setting, Start, Trouble } from "./profile.ts";
import { openSession, type Session } from "./session.ts";
import { Turn } from "./turn.ts";
import { UnaskedText } from "./unasked.ts";

const START_TIMEOUT_MS = 60_000;
/** How long the agent has to obey a cancel before its process is ended. */
const CANCEL_GRACE_MS = 2000;
/** Agents run `/allow-all` or `$init` as a built-in command, even after a space. */
const LIKE_A_COMMAND = /^\s*[/$!]/;
const NO_TOKENS = { inputTokens: 0, outputTokens: 0, cachedTokens: 0 };

function textBlock(text: string): ContentBlock {
  return { type: "text", text: LIKE_A_COMMAND.test(text) ? `The message:\n${text}` : text };
}

interface Parts {
  child: Child;
  profile: Profile;
  setting: Setting;
  start: Start;
  log: Logger;
}

/** One agent process with one session: what it is allowed, and the token for our tools, are fixed per process. */
export class AcpConnection implements Connection {
  readonly pid: number | undefined;
  /** Resolves, with what to tell a turn, once every process is gone. */
  readonly gone: Promise<RuntimeFailure>;
  readonly steer?: (text: string) => Promise<boolean>;
  readonly #parts: Parts;
  readonly #agent: ClientContext;
  readonly #unasked: UnaskedText;
  #session!: Session;
  #resumeToken: string | undefined;
  #turn: Turn | undefined;
  /** The turn's prompts that have not been waited for: its own, and any that steer it. */
  #prompts: Promise<PromptResponse>[] = [];
  #counted = NO_TOKENS;
  #closing = false;

  constructor(parts: Parts) {
    this.pid = parts.child.process.pid;
    this.#parts = parts;
    this.#unasked = new UnaskedText(parts.profile);
    const { agent, ended } = link(parts.child, {
      onNotification: (method, params) => this.#notified(method, params),
      onPermission: async (request) =>
        this.#turn?.calls.answerRequest(request) ?? { outcome: { outcome: "cancelled" } },
    });
    this.#agent = agent;
    this.gone = ended.then((end) => this.#exitFailure(end));
    if (parts.profile.steers) this.steer = async (text) => this.#join(text);
  }

  get alive(): boolean {
    const { exitCode, signalCode } = this.#parts.child.process;
    return !this.#closing && exitCode === null && signalCode === null;
  }

  /** Rejects with a `RuntimeFailure`, after ending the process. A replayed history finds no turn, and is dropped. */
  async initialize(resumeToken?: string): Promise<void> {
    const timer = setTimeout(() => void this.close(), START_TIMEOUT_MS);
    try {
      this.#session = await openSession(this.#agent, this.#parts, resumeToken);
      this.#resumeToken = resumeToken;
    } catch (error) {
      const failure = this.alive ? error : await this.gone;
      await this.close();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  run(request: RunRequest): AsyncIterable<RunEvent> {
    const { profile, setting } = this.#parts;
    const turn = new Turn(request, profile, setting);
    const refuse = (problem: string) => turn.stop(new RuntimeFailure("rejected", `${profile.title} ${problem}`));
    if (request.signal.aborted) turn.stop();
    else if (this.#turn) refuse("is still busy: wait, or send /cancel.");
    else if (request.images.length > 0 && !this.#session.takesImages)
      refuse("cannot see images: switch with /runtime.");

    if (turn.working) void this.#drive(turn);
    else this.#end(turn);
    return turn.events;
  }

  onUnasked(listener: () => void): void {
    this.#unasked.listener = listener;
  }

  adopt(): AsyncIterable<RunEvent> {
    return this.#unasked.take(this.#resumeToken);
  }

  async models(): Promise<ModelInfo[]> {
    return this.#session.models;
  }

  async close(): Promise<void> {
    this.#closing = true;
    await this.#parts.child.stop();
    await this.gone;
  }

  async onHook({ event, payload }: HookMessage): Promise<HookReply> {
    const turn = this.#turn;
    if (event === "tool") {
      return turn?.calls.answerHook(payload) ?? { permissionDecision: "deny", permissionDecisionReason: NO_TURN };
    }
    if (turn && event === "prompt") turn.hookSeen = true;
    if (event === "error") turn?.troubled({ text: payload.error?.message ?? "" });
    return {};
  }

  #notified(method: string, params: unknown): void {
    const turn = this.#turn;
    if (method === "session/update") (turn ?? this.#unasked).read((params as SessionNotification).update);
    // From our OpenCode plugin.
    if (method === "_trunkline/usage") turn?.events.push({ type: "usage", usage: params as Usage });
    if (method === "_trunkline/trouble") turn?.troubled(params as Trouble);
  }

  async #drive(turn: Turn): Promise<void> {
    const { signal } = turn.request;
    const cancel = () => turn.stop();
    let graceTimer: NodeJS.Timeout | undefined;
    this.#turn = turn;
    signal.addEventListener("abort", cancel);
    void turn.stopped.then(() => {
      if (turn.events.ended) return;
      this.#agent.notify("session/cancel", { sessionId: this.#session.id }).catch(() => {});
      graceTimer = setTimeout(() => void this.close(), CANCEL_GRACE_MS);
    });

    const failure = await this.#converse(turn).catch((error) => (this.alive ? turn.failureFrom(error) : this.gone));
    // A cancel misses commands that detached or ignore signals, so the turn ends only with the whole tree.
    if (this.#closing || (turn.stopping && turn.calls.mayHaveStartedProcesses)) await this.close();
    signal.removeEventListener("abort", cancel);
    clearTimeout(graceTimer);
    this.#turn = undefined;
    this.#prompts = [];
    // The id is known sooner, but a session that never had a turn cannot be resumed.
    if (turn.reachedModel) this.#resumeToken = this.#session.id;
    this.#unasked.listenIf(!failure && !turn.stopping);
    this.#end(turn, failure);
  }

  async #converse(turn: Turn): Promise<RuntimeFailure | undefined> {
    if (!this.alive) return this.gone;
    const { profile, setting } = this.#parts;
    const introduction = profile.takesSystemPrompt || this.#resumeToken ? "" : setting.launch.systemPrompt;
    const texts = [introduction, ...promptBlocks(turn.request)].filter(Boolean).map(textBlock);
    const images = turn.request.images.map(({ mediaType, base64 }) => ({ mimeType: mediaType, data: base64 }));
    let { stopReason } = await this.#ask(turn, [
      ...texts,
      ...images.map((image) => ({ type: "image" as const, ...image })),
    ]);

    // Some agents end the turn at a refusal, without a word.
    const refusal = turn.calls.unansweredRefusal;
    if (refusal && turn.working && (stopReason === "cancelled" || !turn.failureAfter(stopReason))) {
      const note = `Your last tool call was refused: ${refusal}\nGo on without it, or say what you could not do.`;
      ({ stopReason } = await this.#ask(turn, [textBlock(note)]));
    }
    return this.alive ? turn.failureAfter(stopReason) : this.gone;
  }

  async #ask(turn: Turn, prompt: ContentBlock[]): Promise<PromptResponse> {
    this.#send(prompt);
    let response!: PromptResponse;
    // The list may grow meanwhile.
    for (const pending of this.#prompts) response = await pending;
    this.#prompts = [];
    this.#charge(turn, response);
    return response;
  }

  #send(prompt: ContentBlock[]): void {
    const pending = this.#agent.request("session/prompt", { sessionId: this.#session.id, prompt });
    // Its failure is read when its turn in the list comes.
    pending.catch(() => {});
    this.#prompts.push(pending);
  }

  #join(text: string): boolean {
    if (!this.#turn?.working || this.#prompts.length === 0) return false;
    this.#send([textBlock(text)]);
    return true;
  }

  #charge(turn: Turn, { usage: reported }: PromptResponse): void {
    const { usageCovers } = this.#parts.profile;
    if (!reported || usageCovers === "last-call") return;
    const total = {
      inputTokens: reported.inputTokens,
      outputTokens: reported.outputTokens + (usageCovers ? 0 : (reported.thoughtTokens ?? 0)),
      cachedTokens: reported.cachedReadTokens ?? 0,
    };
    const before = this.#counted;
    if (usageCovers === "session") this.#counted = total;
    const since = (key: keyof typeof total) => Math.max(total[key] - before[key], 0);
    const usage = {
      inputTokens: since("inputTokens"),
      outputTokens: since("outputTokens"),
      cachedTokens: since("cachedTokens"),
    };
    turn.events.push({ type: "usage", usage });
  }

  #end(turn: Turn, reported?: RuntimeFailure): void {
    const { profile, log } = this.#parts;
    const failure = turn.stopping ? turn.stopping.failure : reported;
    if (failure) log.warn({ agent: profile.title, kind: failure.kind, detail: failure.cause }, "An ACP turn failed");
    let end: RunEnd = turn.stopping ? { type: "cancelled" } : { type: "finished", model: this.#session.model };
    if (failure) end = { type: "failed", failure };
    turn.events.end({ ...end, resumeToken: this.#resumeToken });
    turn.stop();
  }

  #exitFailure(end: LinesEnd): RuntimeFailure {
    const { profile, log } = this.#parts;
    if (this.#closing) {
      return new RuntimeFailure("crash", `${profile.title} was shut down before it finished: send /continue to go on.`);
    }
    const { exitCode, stderrTail, error } = end;
    log.warn({ agent: profile.title, exitCode, stderrTail, err: error }, "An ACP agent exited");
    const message = `${profile.title} stopped unexpectedly: \`trunkline daemon logs\` has the details.`;
    return new RuntimeFailure("crash", message, { cause: end });
  }
}
