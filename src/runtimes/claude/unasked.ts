import type { Message } from "./protocol.ts";

/** Far more than the moment before the gateway takes it up can bring. */
const MAX_HELD_MESSAGES = 50_000;

/** Holds a turn that the CLI began by itself, as when a background command ends, until the gateway takes it up. */
export class UnaskedTurns {
  listener: (() => void) | undefined;
  /** Oldest first. */
  readonly #turns: Message[][] = [];
  #open: Message[] | undefined;

  /** Give it what belongs to no message of ours. Returns whether it keeps the message. */
  hold(message: Message): boolean {
    const speaks = (message.type === "stream_event" || message.type === "assistant") && !message.parent_tool_use_id;
    if (!this.#open && speaks && this.listener) {
      this.#open = [];
      this.#turns.push(this.#open);
      this.listener();
    }
    if (!this.#open) return false;
    if (this.#open.length < MAX_HELD_MESSAGES || message.type !== "stream_event") this.#open.push(message);
    if (message.type === "result") this.#open = undefined;
    return true;
  }

  /** Removes the requests that wait for an answer. */
  takeRequests(): Message[] {
    const held = this.#open?.splice(0) ?? [];
    for (const message of held) {
      if (message.type !== "control_request") this.#open?.push(message);
    }
    return held.filter(({ type }) => type === "control_request");
  }

  /** A message of ours has joined the open turn, and the rest of that turn answers it. */
  cutShort(): void {
    this.#open = undefined;
  }

  /** The oldest held turn, and whether more of it is to come. */
  take(): { messages: Message[]; goesOn: boolean } {
    const messages = this.#turns.shift() ?? [];
    const goesOn = messages === this.#open;
    if (goesOn) this.#open = undefined;
    return { messages, goesOn };
  }
}
