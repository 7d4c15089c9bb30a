import { randomUUID } from "node:crypto";
import type { RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import { promptBlocks } from "../briefing.ts";
import { textsIn } from "../driver/saved.ts";
import { Turn } from "../driver/turn.ts";
import { type Omens, resultFailure } from "./failures.ts";
import { Permissions } from "./permissions.ts";
import type { Message, Result, StreamEvent } from "./protocol.ts";

/** The model named on text that the CLI made up itself, such as an error. */
const SYNTHETIC_MODEL = "<synthetic>";
/** The CLI would run `/clear`, and would inline `@/some/path` without asking the gate. */
const COMMAND_OR_MENTION = /^\s*\/|(?<!\w)@/;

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
export class ClaudeTurn extends Turn {
  readonly permissions = new Permissions(this, this.launch);
  /** The CLI also runs turns of its own, as when a background command ends. Until it names our message, its output is not ours. */
  takenUp = false;
  readonly #id = randomUUID();
  readonly #unreadSteering = new Set<string>();
  readonly #omens: Omens = {};
  #streamedMessageId: string | undefined;

  override get working(): boolean {
    return this.takenUp && super.working;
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

  read(message: Message): void {
    this.takenUp ||= this.#isNamedBy(message);
    if (message.type === "command_lifecycle" && message.state !== "queued") {
      this.#unreadSteering.delete(message.command_uuid);
    }
    for (const id of message.user_message_uuids ?? []) this.#unreadSteering.delete(id);
    if (this.takenUp) this.#translate(message);
    if (message.type === "system" && message.retry_delay_ms !== undefined) {
      this.troubled({ text: "", status: message.error_status ?? undefined, retryInMs: message.retry_delay_ms });
    }
  }

  /** Whether this is the last that the CLI will say about our message. */
  isEndedBy(message: Message): boolean {
    if (message.type === "command_lifecycle") {
      return !this.takenUp && message.command_uuid === this.#id && message.state === "cancelled";
    }
    if (message.type !== "result") return false;
    if (this.#unreadSteering.size > 0 && !message.is_error && !this.stopping) return false;
    if (message.user_message_uuids?.includes(this.#id)) return true;
    // A resumed CLI may report an empty success before it has asked the model anything.
    const isEmpty = message.num_turns === 0 && !message.is_error && !message.result;
    return this.takenUp && !isEmpty;
  }

  get hasUnreadSteering(): boolean {
    return this.#unreadSteering.size > 0;
  }

  failureIn(result: Result): RuntimeFailure | undefined {
    return resultFailure(result, this.#omens, this.launch);
  }

  #isNamedBy(message: Message): boolean {
    if (message.type === "command_lifecycle") return message.command_uuid === this.#id && message.state === "started";
    return message.uuid === this.#id || message.user_message_uuids?.includes(this.#id) === true;
  }

  #translate(message: Message): void {
    if (message.type === "user" && typeof message.message.content !== "string") {
      for (const block of message.message.content) {
        if (block.type !== "tool_result") continue;
        this.finishCall(block.tool_use_id, block.is_error === true, textsIn(block.content).join("\n"));
      }
    }
    if (message.parent_tool_use_id) return;

    if (message.type === "stream_event") {
      this.#readStream(message.event);
    } else if (message.type === "rate_limit_event") {
      const { status, resetsAt } = message.rate_limit_info;
      this.#omens.resetsAtMs = status === "rejected" && resetsAt ? resetsAt * 1000 : undefined;
    } else if (message.type === "assistant") {
      const { id, model, content } = message.message;
      this.#omens.error = message.error;
      if (message.error || model === SYNTHETIC_MODEL) return;
      this.model = model ?? this.model;
      if (id === this.#streamedMessageId) return;
      // When streaming fails, the CLI asks for the whole message instead.
      this.startBlock();
      this.say(textsIn(content).join("\n"));
    }
  }

  #readStream(event: StreamEvent): void {
    this.progress();
    if (event.type === "message_start") this.#streamedMessageId = event.message.id;
    else if (event.type === "content_block_start") this.startBlock();
    else if (event.type === "content_block_delta" && event.delta.type === "text_delta") this.say(event.delta.text);
  }
}
