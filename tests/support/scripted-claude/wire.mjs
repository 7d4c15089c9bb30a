import { randomUUID } from "node:crypto";
import { session } from "./session.mjs";

const waiting = new Map();

export function emit(message) {
  process.stdout.write(`${JSON.stringify({ ...message, session_id: session.id })}\n`);
}

/** Sends a control request and waits for its response. An interrupt withdraws it. */
export function request(body, signal) {
  signal.throwIfAborted();
  const id = randomUUID();
  emit({ type: "control_request", request_id: id, request: body });
  return new Promise((resolve, reject) => {
    waiting.set(id, resolve);
    signal.addEventListener("abort", () => {
      if (waiting.delete(id)) emit({ type: "control_cancel_request", request_id: id });
      reject(signal.reason);
    });
  });
}

export function settleRequest(response) {
  waiting.get(response.request_id)?.(response);
  waiting.delete(response.request_id);
}
