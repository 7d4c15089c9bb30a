import type { RunEnd, RunEvent } from "../core/runtime.ts";

/** A turn's events, for one reader. The first `end` is the last event: whatever comes after it is dropped. */
export class EventQueue implements AsyncIterable<RunEvent> {
  readonly #waiting: RunEvent[] = [];
  #ended = false;
  #wake: (() => void) | undefined;

  get ended(): boolean {
    return this.#ended;
  }

  push(event: Exclude<RunEvent, RunEnd>): void {
    // One unread event already shows life.
    if (event.type !== "alive" || this.#waiting.length === 0) this.#add(event);
  }

  end(event: RunEnd): void {
    this.#add(event);
    this.#ended = true;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    while (this.#waiting.length > 0 || !this.#ended) {
      if (this.#waiting.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
      yield* this.#waiting.splice(0);
    }
  }

  #add(event: RunEvent): void {
    if (this.#ended) return;
    this.#waiting.push(event);
    this.#wake?.();
  }
}
