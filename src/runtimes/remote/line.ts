import { setTimeout as sleep, setImmediate as tick } from "node:timers/promises";
import { UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { RuntimeFailure } from "../../core/runtime.ts";
import { fromPlain, lostWorker, type PlainFailure, toPlain } from "./protocol.ts";

const RESEND_MS = 100;
/** How long the last words on an ended line are worth trying to send. */
const LINGER_MS = 60_000;

export type Methods = Record<string, (input: never) => unknown>;
type Message = { id?: number; method?: string; value?: unknown; failure?: PlainFailure };

/** A numbered part of what one side has said. `more` is set while the next part belongs to the same JSON text. */
export interface Piece {
  number: number;
  bytes: Uint8Array;
  more: boolean;
}

interface Carrier {
  log: Logger;
  maxBytes(): number;
  post(piece: Piece): Promise<void>;
  onEnd(): void;
}

/** Calls in both directions, of any size, each handled once and in order however often the broker delivers it. */
export class Line<Theirs extends Methods, Ours extends Methods> {
  methods: Ours | undefined;
  readonly #carrier: Carrier;
  readonly #awaited = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  readonly #unsent: Message[] = [];
  readonly #early = new Map<number, Piece>();
  readonly #incomplete: Uint8Array[] = [];
  #sending = false;
  #calls = 0;
  #sent = 0;
  #received = 0;
  #endedAtMs: number | undefined;

  constructor(carrier: Carrier) {
    this.#carrier = carrier;
  }

  get ended(): boolean {
    return this.#endedAtMs !== undefined;
  }

  /** Rejects only with a `RuntimeFailure`. */
  call<Name extends keyof Theirs & string>(method: Name, ...[value]: Parameters<Theirs[Name]>) {
    return new Promise<Awaited<ReturnType<Theirs[Name]>>>((resolve, reject) => {
      if (this.ended) return reject(lostWorker());
      const id = this.#calls++;
      this.#awaited.set(id, { resolve, reject });
      this.#send({ id, method, value });
    });
  }

  tell<Name extends keyof Theirs & string>(method: Name, ...[value]: Parameters<Theirs[Name]>): void {
    if (!this.ended) this.#send({ method, value });
  }

  /** Fails our open calls and takes no more. An answer that is being worked out still goes. */
  end(): void {
    if (this.ended) return;
    this.#endedAtMs = performance.now();
    for (const { reject } of this.#awaited.values()) reject(lostWorker());
    this.#awaited.clear();
    this.#carrier.onEnd();
  }

  receive(piece: Piece): void {
    if (piece.number >= this.#received) this.#early.set(piece.number, piece);
    for (let next = this.#early.get(this.#received); next; next = this.#early.get(this.#received)) {
      this.#early.delete(this.#received++);
      this.#incomplete.push(next.bytes);
      if (next.more) continue;
      const messages: Message[] = JSON.parse(Buffer.concat(this.#incomplete.splice(0)).toString());
      for (const message of messages) void this.#handle(message);
    }
  }

  async #handle({ id, method, value, failure }: Message): Promise<void> {
    if (method === undefined) {
      const awaited = this.#awaited.get(id as number);
      this.#awaited.delete(id as number);
      return failure ? awaited?.reject(fromPlain(failure)) : awaited?.resolve(value as never);
    }
    if (this.ended) return;
    let answer: Message;
    try {
      answer = { id, value: await this.methods?.[method]?.(value as never) };
    } catch (error) {
      answer = { id, failure: this.#explain(error) };
    }
    if (id !== undefined) this.#send(answer);
  }

  #explain(error: unknown): PlainFailure {
    if (error instanceof RuntimeFailure) return toPlain(error);
    if (error instanceof UserError) return { kind: "rejected", message: error.message };
    this.#carrier.log.error({ err: error }, "A call over the broker failed");
    return { kind: "crash", message: "Something went wrong on the worker. Its log has the details." };
  }

  #send(message: Message): void {
    this.#unsent.push(message);
    if (!this.#sending) void this.#flush();
  }

  /** One piece is under way at a time, and whatever is said meanwhile shares the next. */
  async #flush(): Promise<void> {
    this.#sending = true;
    await tick();
    while (this.#unsent.length > 0) {
      let rest = Buffer.from(JSON.stringify(this.#unsent.splice(0)));
      while (rest.length > 0) {
        const bytes = rest.subarray(0, this.#carrier.maxBytes());
        rest = rest.subarray(bytes.length);
        if (!(await this.#deliver({ number: this.#sent++, bytes, more: rest.length > 0 }))) return;
      }
    }
    this.#sending = false;
  }

  async #deliver(piece: Piece): Promise<boolean> {
    while (this.#endedAtMs === undefined || performance.now() - this.#endedAtMs < LINGER_MS) {
      try {
        await this.#carrier.post(piece);
        return true;
      } catch {
        await sleep(RESEND_MS, undefined, { ref: false });
      }
    }
    return false;
  }
}
