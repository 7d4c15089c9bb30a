import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { Readable } from "node:stream";

/**
 * As much of `fetch` as a model call needs, on Node's own keep-alive client, which costs less per call.
 * It follows no redirect, so a key reaches only the server that it was configured for.
 */
export function leanFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  return new Promise((resolve, reject) => {
    const url = new URL(String(input));
    const send = url.protocol === "https:" ? httpsRequest : httpRequest;
    const headers = init.headers as Record<string, string>;
    const request = send(url, { method: init.method, headers, signal: init.signal ?? undefined });
    request.on("error", reject).end(init.body);
    request.on("response", (response) => {
      try {
        const body = Readable.toWeb(response) as ReadableStream;
        resolve(
          new Response(body, {
            status: response.statusCode,
            headers: response.headers as Record<string, string>,
          }),
        );
      } catch (error) {
        // A status that may have no body, or that HTTP does not define.
        request.destroy();
        reject(error);
      }
    });
  });
}
