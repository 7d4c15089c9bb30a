import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { RunEvent } from "../../core/runtime.ts";
import { EventQueue } from "../event-queue.ts";
import type { Profile } from "./profile.ts";

/** ACP marks no end for what an agent says outside a prompt, so a pause stands for one. */
const PAUSE_MS = 1000;
const MAX_HELD_CHARS = 1_000_000;

/** Holds what an agent says between turns, as when a background command ends, until the gateway takes it up. */
export class UnaskedText {
  listener: (() => void) | undefined;
  readonly #profile: Profile;
  /** Only after a turn that finished: anything else is a replayed history, or the tail of a stopped answer. */
  listening = false;
  #text = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(profile: Profile) {
    this.#profile = profile;
  }

  read(update: SessionUpdate): void {
    if (!this.listening || update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") return;
    if (this.#profile.notice?.test(update.content.text) || this.#text.length >= MAX_HELD_CHARS) return;
    this.#text += update.content.text;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#text.trim() && this.listener?.(), PAUSE_MS).unref();
  }

  take(resumeToken: string | undefined): AsyncIterable<RunEvent> {
    const events = new EventQueue();
    if (this.#text) events.push({ type: "text", text: this.#text });
    events.end({ type: "finished", resumeToken });
    this.#text = "";
    return events;
  }
}
