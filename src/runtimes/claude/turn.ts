import { randomUUID } from "node:crypto";
import type { Launch, RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import type { ToolCall } from "../../core/tool-call.ts";
import { promptBlocks } from "../briefing.ts";
import { EventQueue } from "../event-queue.ts";
import { type ApiTrouble, resultFailure } from "./failures.ts";
import { type GatedTurn, Permissions } from "./permissions.ts";
import type { Block, Message, Result, StreamEvent } from "./protocol.ts";

/** The model named on text that the CLI made up itself, such as an error. */
const SYNTHETIC_MODEL = "<synthetic>";
/** The CLI would run `/clear`, and would inline `@/some/path` without asking the gate. */
const COMMAND_OR_MENTION = /^\s*\/|(?<!\w)@/;

function textOf(content: string | Block[] = ""): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

function messageOf(uuid: string, texts: string[], attached: RunRequest["images"]): object {
  const images = attached.map(({ mediaType, base64 }) => ({
    type: "image",
    source: { type: "base64", media_type: mediaType, data: base64 },
  }));
  const content = [...images, ...texts.map((text) => ({ type: "text", text }))];
  // Marked only where needed, since the mark also delays the CLI's lists of skills and deferred tools.
  const verbatim = texts.some((text) => COMMAND_OR_MENTION.test(text));
  return { type: "user", uuid, client_composed: verbatim, message: { role: "user", content } };
}

/** One message of ours, and the events that the CLI's output makes for it. */
export class Turn implements GatedTurn {
  readonly events = new EventQueue();
  readonly request: RunRequest;
  readonly permissions: Permissions;
  /** Set once the turn is being stopped: by a cancel, or for this failure. */
  stopping: { failure?: RuntimeFailure } | undefined;
  mayHaveStartedProcesses = false;
  model: string | undefined;

  readonly #id = randomUUID();
  readonly #launch: Launch;
  readonly #runningCalls = new Set<string>();
  readonly #unreadSteering = new Set<string>();
  readonly #trouble: ApiTrouble = {};
  /** The CLI also runs turns of its own, as when a background command ends. Until it names our message, its output is not ours. */
  #takenUp = false;
  #streamedMessageId: string | undefined;
  #hasText = false;
  #atNewBlock = false;

  constructor(request: RunRequest, launch: Launch) {
    this.request = request;
    this.#launch = launch;
    this.permissions = new Permissions(this, launch);
  }

  get working(): boolean {
    return this.#takenUp && !this.stopping && !this.events.ended;
  }

  get takenUp(): boolean {
    return this.#takenUp;
  }

  /** For a turn that the CLI began by itself: all its output is ours. */
  adopt(): void {
    this.#takenUp = true;
  }

  userMessage(): object {
    return messageOf(this.#id, promptBlocks(this.request), this.request.images);
  }

  /** During a tool call the CLI adds it to the work in hand, and otherwise answers it next. The turn lasts until then. */
  steeringMessage(text: string): object {
    const id = randomUUID();
    this.#unreadSteering.add(id);
    return messageOf(id, [text], []);
  }

  toolAllowed(call: ToolCall): void {
    this.mayHaveStartedProcesses ||= call.kind === "shell" || call.kind === "other";
    this.#runningCalls.add(call.id);
    this.events.push({ type: "tool-started", call });
  }

  read(message: Message): void {
    this.#takenUp ||= this.#isNamedBy(message);
    if (message.type === "command_lifecycle" && message.state !== "queued") {
      this.#unreadSteering.delete(message.command_uuid);
    }
    for (const id of message.user_message_uuids ?? []) this.#unreadSteering.delete(id);
    if (this.#takenUp) this.#translate(message);
    this.events.push({ type: "alive" });
  }

  /** Whether this is the last that the CLI will say about our message. */
  isEndedBy(message: Message): boolean {
    if (message.type === "command_lifecycle") {
      return !this.#takenUp && message.command_uuid === this.#id && message.state === "cancelled";
    }
    if (message.type !== "result") return false;
    if (this.#unreadSteering.size > 0 && !message.is_error && !this.stopping) return false;
    if (message.user_message_uuids?.includes(this.#id)) return true;
    // A resumed CLI may report an empty success before it has asked the model anything.
    const isEmpty = message.num_turns === 0 && !message.is_error && !message.result;
    return this.#takenUp && !isEmpty;
  }

  get hasUnreadSteering(): boolean {
    return this.#unreadSteering.size > 0;
  }

  failureIn(result: Result): RuntimeFailure | undefined {
    return resultFailure(result, this.#trouble, this.#launch);
  }

  #isNamedBy(message: Message): boolean {
    if (message.type === "command_lifecycle") return message.command_uuid === this.#id && message.state === "started";
    return message.uuid === this.#id || message.user_message_uuids?.includes(this.#id) === true;
  }

  #translate(message: Message): void {
    if (message.type === "user") this.#readToolResults(message.message.content);
    if (message.parent_tool_use_id) return;

    if (message.type === "stream_event") {
      this.#readStream(message.event);
    } else if (message.type === "rate_limit_event") {
      const { status, resetsAt } = message.rate_limit_info;
      this.#trouble.resetsAtMs = status === "rejected" && resetsAt ? resetsAt * 1000 : undefined;
    } else if (message.type === "assistant") {
      const { id, model, content } = message.message;
      this.#trouble.error = message.error;
      if (message.error || model === SYNTHETIC_MODEL) return;
      this.model = model ?? this.model;
      if (id === this.#streamedMessageId) return;
      // When streaming fails, the CLI asks for the whole message instead.
      this.#atNewBlock = true;
      this.#say(textOf(content));
    }
  }

  #readStream(event: StreamEvent): void {
    if (event.type === "message_start") this.#streamedMessageId = event.message.id;
    else if (event.type === "content_block_start") this.#atNewBlock = true;
    else if (event.type === "content_block_delta" && event.delta.type === "text_delta") this.#say(event.delta.text);
  }

  #say(text = ""): void {
    if (text === "") return;
    const gap = this.#hasText && this.#atNewBlock ? "\n\n" : "";
    this.events.push({ type: "text", text: gap + text });
    this.#hasText = true;
    this.#atNewBlock = false;
  }

  #readToolResults(content: string | Block[]): void {
    if (typeof content === "string") return;
    for (const block of content) {
      if (block.type !== "tool_result" || !this.#runningCalls.delete(block.tool_use_id)) continue;
      const outcome = { failed: block.is_error === true, output: textOf(block.content) };
      this.events.push({ type: "tool-finished", callId: block.tool_use_id, ...outcome });
    }
  }
}
