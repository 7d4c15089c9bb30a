/** Names of config keys and variables whose values are secrets. */
export const SECRET_NAME = /token|secret|key$|passw|authorization|credential/i;

/** Shorter values turn up in ordinary text, and hiding them there would only garble it. */
const MIN_SECRET_LENGTH = 8;
export const HIDDEN = "[hidden]";

/** Hides known secret values in any text. It never forgets one, so a secret that was replaced stays hidden. */
export class Redactor {
  #secrets: string[] = [];

  add(secrets: Iterable<string>): void {
    const all = new Set([...this.#secrets, ...secrets]);
    // Longest first, so that a secret that contains another is hidden whole.
    this.#secrets = [...all].filter(({ length }) => length >= MIN_SECRET_LENGTH).sort((a, b) => b.length - a.length);
  }

  hide(text: string): string {
    return this.#secrets.reduce((hidden, secret) => hidden.replaceAll(secret, HIDDEN), text);
  }

  /** For streamed text: how much of its end may be the start of a secret, and must wait for the next piece. */
  undecidedLength(text: string): number {
    for (let start = Math.max(0, text.length - (this.#secrets[0]?.length ?? 0)); start < text.length; start++) {
      const end = text.slice(start);
      if (this.#secrets.some((secret) => secret.startsWith(end))) return end.length;
    }
    return 0;
  }
}
