import {
  type AnyMessage,
  type ClientContext,
  client,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
} from "@agentclientprotocol/sdk";
import { JsonLines, type LinesEnd } from "../process/json-lines.ts";
import type { Child } from "../process/supervisor.ts";

interface Listener {
  onNotification(method: string, params: unknown): void;
  onPermission(request: RequestPermissionRequest): Promise<RequestPermissionResponse>;
}

/** Joins the SDK to a process, through the reader that bounds a line's size and skips a wrapper's banners. */
export function link(child: Child, listener: Listener): { agent: ClientContext; ended: Promise<LinesEnd> } {
  let incoming: ReadableStreamDefaultController<AnyMessage>;
  const readable = new ReadableStream<AnyMessage>({
    start(controller) {
      incoming = controller;
    },
  });
  const lines = new JsonLines<AnyMessage>(child, (message) => {
    // Notifications skip the SDK's queue, so that none can be handled after the response that ends its turn.
    if ("method" in message && !("id" in message)) listener.onNotification(message.method, message.params);
    else incoming.enqueue(message);
  });
  const writable = new WritableStream<AnyMessage>({ write: (message) => lines.send(message) });
  const connection = client({ name: "trunkline" })
    .onRequest("session/request_permission", ({ params }) => listener.onPermission(params))
    .connect({ readable, writable });
  return { agent: connection.agent, ended: lines.ended.finally(() => connection.close()) };
}
