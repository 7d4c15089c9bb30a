const THINKING_TAGS = ["think", "thinking"];

/**
 * Turns the text of a turn's model calls into the pieces of one answer. It drops the `<think>` block with
 * which some models open a call; a tag further on is the answer's own, as in a code sample.
 */
export class Answer {
  /** Text that may yet turn out to be a tag. */
  #held = "";
  #closingTag: string | undefined;
  #opening = true;
  /** Whitespace that is shown only if more text follows. */
  #gap = "";
  #begun = false;

  /** The piece to show for this text, which may be empty. */
  add(text: string): string {
    return this.#spaced(this.#opening ? this.#afterThinking(text) : text);
  }

  /** Ends a model call, and returns what was still held back. */
  endCall(): string {
    const rest = this.#closingTag ? "" : this.#spaced(this.#held);
    this.#held = "";
    this.#closingTag = undefined;
    this.#opening = true;
    return rest;
  }

  breakParagraph(): void {
    if (this.#begun) this.#gap = "\n\n";
  }

  #afterThinking(text: string): string {
    this.#held += text;
    if (this.#closingTag) {
      const end = this.#held.indexOf(this.#closingTag);
      if (end === -1) {
        this.#held = this.#held.slice(-this.#closingTag.length);
        return "";
      }
      this.#held = this.#held.slice(end + this.#closingTag.length);
      this.#closingTag = undefined;
    }

    const start = this.#held.trimStart();
    const tag = THINKING_TAGS.find((name) => start.startsWith(`<${name}>`));
    if (tag) {
      this.#closingTag = `</${tag}>`;
      return this.#afterThinking("");
    }
    if (THINKING_TAGS.some((name) => `<${name}>`.startsWith(start))) return "";
    this.#held = "";
    this.#opening = false;
    return start;
  }

  #spaced(text: string): string {
    const visible = text.trimEnd();
    if (!visible) {
      if (!this.#opening) this.#gap += text;
      return "";
    }
    const piece = this.#gap + visible;
    this.#gap = text.slice(visible.length);
    this.#begun = true;
    return piece;
  }
}
