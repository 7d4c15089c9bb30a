/**
 * A scripted model on loopback, which lets real CLIs and model libraries run without an account. It speaks
 * Anthropic Messages, OpenAI Chat Completions and Responses, and Gemini. It answers `ok` unless told otherwise:
 *
 *   SAY[[text]]               answer with the text
 *   RUN[[command]]            call the shell tool, then answer `TOOL SAID: <result>`
 *   CALL[[tool {"a": 1}]]     the same for the tool whose name ends so, or answer `NO TOOL <tool>`
 *   RUN[[a]] THEN CALL[[b]]   make the calls one after another, then answer with a line for each result
 *   RECALL[[word]]            answer `REMEMBERED` if the word is elsewhere in the request, else `FORGOTTEN`
 *   SLOW[[ms]]                pause before each word
 *   HANG[[]]                  never answer
 *   FAIL[[status]]            answer with that HTTP status
 *   FAIL[[status n]]          the same for n requests, then obey the rest of the message
 */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Script } from "./script.ts";
import { sendJson, type Wire } from "./wire.ts";
import { anthropic } from "./wires/anthropic.ts";
import { gemini } from "./wires/gemini.ts";
import { openaiChat } from "./wires/openai-chat.ts";
import { openaiResponses } from "./wires/openai-responses.ts";

interface RecordedRequest {
  /** Epoch milliseconds. */
  at: number;
  path: string;
  headers: IncomingHttpHeaders;
  bytes: number;
  body: unknown;
}

interface OutageOptions {
  /** How many requests fail. All of them by default. */
  times?: number;
  /** Sent with each failure, such as `retry-after`. */
  headers?: Record<string, string>;
}

export interface ModelStub {
  /** With no path: add `/v1` where a client expects it. */
  url: string;
  /** The latest model calls, oldest first. `GET /__requests` serves them too. */
  requests: RecordedRequest[];
  /** Fails every request, whatever it says, until `recover`. */
  failWith(status: number, options?: OutageOptions): void;
  recover(): void;
  close(): Promise<void>;
}

const WIRES: Wire[] = [anthropic, openaiChat, openaiResponses, gemini];
const MAX_RECORDED = 500;
const MODELS = { object: "list", data: [{ id: "stub-model", object: "model" }] };
const ERROR_TYPES: Record<number, string> = { 401: "authentication_error", 429: "rate_limit_error" };

function sendError(response: ServerResponse, status: number, message?: string): void {
  const type = ERROR_TYPES[status] ?? "api_error";
  const error = { type, code: status, message: message ?? `stub ${type}` };
  sendJson(response, { type: "error", error }, status);
}

export async function startModelStub(port = 0, script = new Script()): Promise<ModelStub> {
  const requests: RecordedRequest[] = [];
  let outage = { status: 0, times: 0, headers: {} as Record<string, string> };

  function failedByOutage(response: ServerResponse): boolean {
    if (outage.times <= 0) return false;
    outage.times -= 1;
    for (const [name, value] of Object.entries(outage.headers)) response.setHeader(name, value);
    sendError(response, outage.status);
    return true;
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ""] = (request.url ?? "").split("?", 1);
    if (path === "/__requests") return sendJson(response, requests);
    if (path.endsWith("/models")) return failedByOutage(response) ? undefined : sendJson(response, MODELS);
    const wire = WIRES.find(({ route }) => route.test(path));
    if (!wire || request.method !== "POST") return sendError(response, 404, `no route ${path}`);

    const bytes = Buffer.concat(await request.toArray());
    const raw = bytes.toString();
    const body: unknown = JSON.parse(raw);
    requests.push({ at: Date.now(), path, headers: request.headers, bytes: bytes.length, body });
    if (requests.length > MAX_RECORDED) requests.shift();
    if (failedByOutage(response)) return;

    const move = script.next(wire.read(body), raw, () => response.destroyed);
    if (move.type === "fail") sendError(response, move.status);
    if (move.type === "reply") await wire.write(move.reply, { path, body, response });
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else sendError(response, 400, `the scripted model could not follow: ${error}`);
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    failWith(status, { times = Number.POSITIVE_INFINITY, headers = {} } = {}) {
      outage = { status, times, headers };
    },
    recover() {
      outage.times = 0;
    },
    close() {
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      server.closeAllConnections();
      return closed;
    },
  };
}
