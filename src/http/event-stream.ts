import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";

const KEEPALIVE_MS = 1000;
/** A reader that falls this far behind is cut off, and can resume from its last event. */
const MAX_BUFFERED_BYTES = 16 * 2 ** 20;

/** Server-sent events, written straight to the socket. The handler returns `response`. */
export class EventStream {
  readonly response = RESPONSE_ALREADY_SENT;
  readonly #outgoing: ServerResponse;
  readonly #cleanups: (() => void)[] = [];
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

  /** A named event, whose data repeats the name as `type`. */
  send(event: { type: string } & Record<string, unknown>, id?: number): void {
    this.#write(`${id === undefined ? "" : `id: ${id}\n`}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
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
