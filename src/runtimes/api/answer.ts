import { ThinkingFilter } from "../../core/thinking.ts";

/** Turns the text of a turn's model calls into the pieces of one answer. */
export class Answer {
  readonly #thinking = new ThinkingFilter();
  #opening = true;
  /** Whitespace that is shown only if more text follows. */
  #gap = "";
  #begun = false;

  /** The piece to show for this text, which may be empty. */
  add(text: string): string {
    return this.#spaced(this.#thinking.add(text));
  }

  /** Ends a model call, and returns what was still held back. */
  endCall(): string {
    const rest = this.#spaced(this.#thinking.end());
    this.#opening = true;
    return rest;
  }

  breakParagraph(): void {
    if (this.#begun) this.#gap = "\n\n";
  }

  #spaced(given: string): string {
    const text = this.#opening ? given.trimStart() : given;
    const visible = text.trimEnd();
    if (!visible) {
      this.#gap += text;
      return "";
    }
    const piece = this.#gap + visible;
    this.#gap = text.slice(visible.length);
    this.#opening = false;
    this.#begun = true;
    return piece;
  }
}
