const TAGS = ["think", "thinking"];

/**
 * Drops the `<think>` blocks with which some models open a reply, however the text is cut into pieces. A tag further on
 * is the reply's own, as in a code sample.
 */
export class ThinkingFilter {
  /** Text that may yet turn out to be a tag. */
  #held = "";
  #closingTag: string | undefined;
  /** The whitespace before the first block, which parts this reply from the one before. */
  #lead: string | undefined;
  #isOpening = true;

  /** The piece to show for this text, which may be empty. */
  add(text: string): string {
    if (!this.#isOpening) return text;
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
    const tag = TAGS.find((name) => start.startsWith(`<${name}>`));
    if (tag) {
      this.#lead ??= this.#held.slice(0, -start.length);
      this.#closingTag = `</${tag}>`;
      return this.add("");
    }
    if (TAGS.some((name) => `<${name}>`.startsWith(start))) return "";
    const shown = this.end();
    this.#isOpening = false;
    return shown;
  }

  /** Ends one reply, and returns what was still held back. The next may open with thinking again. */
  end(): string {
    const start = this.#closingTag ? "" : this.#held.trimStart();
    const rest = this.#lead === undefined ? this.#held : start && this.#lead + start;
    this.#held = "";
    this.#closingTag = undefined;
    this.#lead = undefined;
    this.#isOpening = true;
    return rest;
  }
}
