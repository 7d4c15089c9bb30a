import { createInterface, type Interface } from "node:readline";

const MARK_PASTES = "\u001b[?2004h";
const STOP_MARKING_PASTES = "\u001b[?2004l";

/** What the person types. A paste of several lines is one entry, sent by the Enter that follows it. */
export class Keyboard {
  /** Entries that came while nothing was asked. They are later messages, and never answer an approval. */
  readonly typedAhead: string[] = [];
  /** Sees such an entry first, and says whether it has dealt with it. */
  intercept: (entry: string) => boolean = () => false;
  readonly #readline: Interface;
  #pastedLines: string[] = [];
  #isPasting = false;
  #isClosed = false;
  #deliver: ((entry: string | undefined) => void) | undefined;

  constructor() {
    const terminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);
    this.#readline = createInterface({ input: process.stdin, output: process.stderr, terminal, prompt: "" });
    this.#readline.on("line", (line) => this.#takeLine(line));
    this.#readline.on("SIGINT", () => this.#interrupt());
    this.#readline.on("close", () => {
      this.#isClosed = true;
      this.#deliver?.(undefined);
    });
    if (!terminal) return;
    process.stderr.write(MARK_PASTES);
    process.once("exit", () => process.stderr.write(STOP_MARKING_PASTES));
    process.stdin.on("keypress", (_text, key: { name?: string }) => {
      if (key.name?.startsWith("paste-")) this.#isPasting = key.name === "paste-start";
    });
  }

  /** The next entry. Undefined at the end of input, or once the signal aborts. */
  read(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
    if (this.#isClosed || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const giveUp = () => deliver(undefined);
      const deliver = (entry: string | undefined) => {
        signal?.removeEventListener("abort", giveUp);
        this.#deliver = undefined;
        this.#readline.setPrompt("");
        if (entry === undefined && this.#readline.terminal) process.stderr.write("\n");
        resolve(entry);
      };
      this.#deliver = deliver;
      signal?.addEventListener("abort", giveUp);
      if (!this.#readline.terminal) return;
      this.#readline.setPrompt(prompt);
      this.#readline.prompt(true);
    });
  }

  /** Drops what is typed and not yet sent, and says whether there was any. */
  discardDraft(): boolean {
    if (this.#isClosed || (!this.#readline.line && this.#pastedLines.length === 0)) return false;
    this.#pastedLines = [];
    this.#readline.write(null, { ctrl: true, name: "e" });
    this.#readline.write(null, { ctrl: true, name: "u" });
    return true;
  }

  close(): void {
    this.#readline.close();
  }

  /** The terminal sends no signal while readline has it. */
  #interrupt(): void {
    const hadDraft = this.discardDraft();
    this.typedAhead.length = 0;
    if (process.listenerCount("SIGINT") > 0) process.emit("SIGINT", "SIGINT");
    else if (!hadDraft) this.close();
  }

  #takeLine(line: string): void {
    this.#pastedLines.push(line);
    if (this.#isPasting) return;
    const entry = this.#pastedLines.splice(0).join("\n");
    if (this.#deliver) this.#deliver(entry);
    else if (!this.intercept(entry)) this.typedAhead.push(entry);
  }
}
