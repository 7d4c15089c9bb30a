import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";

/** Node's own agent closes a connection after five idle seconds, so each message would pay for a TLS handshake. */
const IDLE_MS = 120_000;
const agent = new https.Agent({ ...https.globalAgent.options, timeout: IDLE_MS });

function responseOf(message: IncomingMessage): Response {
  const { statusCode: status = 0, headers } = message;
  // `Response` throws on a status that may have no body, or that HTTP does not define.
  const isUsable = status >= 200 && status < 600 && ![204, 205, 304].includes(status);
  const body = Readable.toWeb(message) as ReadableStream;
  return new Response(body, { status: isUsable ? status : 502, headers: headers as Record<string, string> });
}

/**
 * As much of `fetch` as a model call needs, on Node's own keep-alive client, which costs less per call.
 * It follows no redirect, so a key reaches only the server that it was configured for.
 */
export function leanFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  return new Promise((resolve, reject) => {
    const url = new URL(String(input));
    const options = {
      method: init.method,
      headers: init.headers as Record<string, string>,
      signal: init.signal ?? undefined,
    };
    const request = url.protocol === "https:" ? https.request(url, { ...options, agent }) : http.request(url, options);
    let isAnswered = false;
    request.on("response", (message) => {
      isAnswered = true;
      resolve(responseOf(message));
    });
    request.on("error", (error: NodeJS.ErrnoException) => {
      // The server had closed the idle connection.
      if (!isAnswered && request.reusedSocket && error.code === "ECONNRESET") resolve(leanFetch(input, init));
      else reject(error);
    });
    request.end(init.body);
  });
}
