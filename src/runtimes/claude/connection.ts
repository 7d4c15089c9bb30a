import { type ModelInfo, type RunEvent, type RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import { CliConnection } from "../driver/connection.ts";
import { lostSession, tooOld } from "../driver/failures.ts";
import type { LinesEnd } from "../process/json-lines.ts";
import { LOST_SESSION } from "./failures.ts";
import { GATE_HOOKS, refusal } from "./permissions.ts";
import type { ControlRequest, Greeting, Message } from "./protocol.ts";
import { ClaudeTurn } from "./turn.ts";
import { UnaskedTurns } from "./unasked.ts";
import { UsageMeter } from "./usage.ts";

/** The first that can be told to take a message verbatim. */
const OLDEST_VERSION = "2.1.248";

/** One `claude` process, which holds one conversation. */
export class ClaudeConnection extends CliConnection<Message, ClaudeTurn> {
  readonly #meter = new UsageMeter();
  readonly #unasked = new UnaskedTurns();
  #models: ModelInfo[] = [];

  initialize(resumeToken?: string): Promise<void> {
    this.resumeToken = resumeToken;
    return this.getReady(async () => {
      const request = { subtype: "initialize", hooks: GATE_HOOKS, appendSystemPrompt: this.launch.systemPrompt };
      const { claude_code_version: version = "0", models = [] } = (await this.#control<Greeting>(request)) ?? {};
      if (version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) throw tooOld(this.cli, version);
      this.#models = models.map(({ value, displayName }) => ({ id: value, name: displayName }));
    });
  }

  async models(): Promise<ModelInfo[]> {
    return this.#models;
  }

  async steer(text: string): Promise<boolean> {
    if (!this.turn?.working) return false;
    this.lines.send(this.turn.steeringMessage(text));
    return true;
  }

  onUnasked(listener: () => void): void {
    this.#unasked.listener = listener;
  }

  adopt(request: RunRequest): AsyncIterable<RunEvent> {
    return this.startTurn(request, async (turn) => {
      const { messages, goesOn } = this.#unasked.take();
      turn.takenUp = true;
      for (const message of messages) this.#route(message);
      if (!goesOn) this.conclude(turn);
    });
  }

  protected newTurn(request: RunRequest): ClaudeTurn {
    return new ClaudeTurn(request, this.cli, this.launch);
  }

  protected async begin(turn: ClaudeTurn): Promise<void> {
    // The CLI would wait for these for ever, and they must not be judged by this sender's rights.
    for (const held of this.#unasked.takeRequests()) this.#route(held);
    this.lines.send(turn.userMessage());
  }

  protected interrupt(): Promise<unknown> {
    return this.#control({ subtype: "interrupt", cancel_queued: true });
  }

  protected receive(message: Message): void {
    if (message.type === "control_response") {
      const { request_id, response, subtype, error } = message.response;
      this.settleRequest(request_id, response, subtype === "error" ? String(error) : undefined);
      return;
    }
    if (message.type === "result") this.#meter.read(message);
    // The id is known sooner, but a session that never had a turn cannot be resumed.
    if (message.type === "assistant" || message.type === "user") {
      this.resumeToken = message.session_id ?? this.resumeToken;
    }

    const { turn } = this;
    const wasTakenUp = turn?.takenUp;
    if (turn || !this.#unasked.hold(message)) this.#route(message);
    if (!turn || wasTakenUp) return;
    if (turn.takenUp) this.#unasked.cutShort();
    else if (message.type !== "control_request") this.#unasked.hold(message);
  }

  protected override endTurn(reported: RuntimeFailure | undefined): void {
    const usage = this.turn && this.#meter.take();
    if (usage) this.turn?.charge(usage);
    super.endTurn(reported);
  }

  protected override exitFailure(end: LinesEnd): RuntimeFailure {
    return LOST_SESSION.test(end.stderrTail) ? lostSession(this.cli, end) : super.exitFailure(end);
  }

  #control<Result>(request: object): Promise<Result | undefined> {
    return this.request({ type: "control_request", request }, "request_id");
  }

  #route(message: Message): void {
    if (message.type === "control_request") {
      void this.#answer(message.request_id, message.request);
      return;
    }
    const { turn } = this;
    turn?.read(message);
    if (!turn?.isEndedBy(message)) return;
    const failure =
      message.type === "result"
        ? turn.failureIn(message)
        : new RuntimeFailure("transient", "Claude Code dropped the message: send it again.");
    if (turn.hasUnreadSteering) {
      // The CLI would still answer it, with no turn to take the answer.
      turn.stop(failure);
      void this.close();
    }
    this.conclude(turn, failure);
  }

  async #answer(id: string, request: ControlRequest | undefined): Promise<void> {
    const reply = (body: object) =>
      this.lines.send({ type: "control_response", response: { request_id: id, ...body } });
    if (request?.subtype !== "hook_callback" && request?.subtype !== "can_use_tool") {
      return reply({ subtype: "error", error: "Trunkline does not support this request." });
    }
    const response = await this.turn?.permissions.answer(request).catch((error) => {
      this.log.error({ err: error }, "Refused a Claude Code tool call that could not be read");
    });
    reply({ subtype: "success", response: response ?? refusal(request) });
  }
}
