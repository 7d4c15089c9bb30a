import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";

const KEEPALIVE_MS = 1000;
const GATHER_MS = 100;
/** A reader that falls this far behind is cut off, and can resume from its last event. */
const MAX_BUFFERED_BYTES = 16 * 2 ** 20;

type NamedEvent = { type: string } & Record<string, unknown>;

/** A named event, whose data repeats the name as `type`. */
export function frameOf(event: NamedEvent, id?: number): string {
  return `${id === undefined ? "" : `id: ${id}\n`}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

/** Server-sent events, written straight to the socket. The handler returns `response`. */
export class EventStream {
  readonly response = RESPONSE_ALREADY_SENT;
  readonly #outgoing: ServerResponse;
  readonly #cleanups: (() => void)[] = [];
  readonly #gathered: string[] = [];
  readonly #isStillAdmitted: () => boolean;
  #closed = false;

  constructor(context: Context) {
    this.#isStillAdmitted = context.get("isStillAdmitted") ?? (() => true);
    this.#outgoing = (context.env as HttpBindings).outgoing;
    this.#outgoing.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      "x-accel-buffering": "no",
    });
    this.#outgoing.flushHeaders();
    const keepalive = setInterval(() => this.#write(": keepalive\n\n"), KEEPALIVE_MS);
    this.onClose(() => clearInterval(keepalive));
    this.#outgoing.once("close", () => this.#close());
    if (this.#outgoing.destroyed) this.#close();
  }

  onClose(cleanup: () => void): void {
    if (this.#closed) cleanup();
    else this.#cleanups.push(cleanup);
  }

  send(event: NamedEvent): void {
    this.#write(frameOf(event));
  }

  /** Gathers frames for a moment, or a busy gateway would pay for a write per event and reader. */
  sendSoon(frame: string): void {
    if (this.#gathered.push(frame) > 1) return;
    setTimeout(() => this.#write(this.#gathered.splice(0).join("")), GATHER_MS);
  }

  /** An unnamed event of one line. */
  sendData(line: string): void {
    this.#write(`data: ${line}\n\n`);
  }

  end(): void {
    this.#close();
    this.#outgoing.end();
  }

  #write(text: string): void {
    if (this.#closed) return;
    // Asked before every write, so that a revoked reader loses an open stream too.
    if (!this.#isStillAdmitted()) this.end();
    else if (this.#outgoing.writableLength > MAX_BUFFERED_BYTES) this.#outgoing.destroy();
    else this.#outgoing.write(text);
  }

  #close(): void {
    this.#closed = true;
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
