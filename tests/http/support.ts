import { once } from "node:events";
import { request } from "node:http";
import { onTestFinished } from "vitest";

export const USERS = { boss: { role: "owner" }, ana: {}, ben: {}, visitor: { role: "guest" } };

export async function as(gateway, user) {
  return { token: await gateway.tokenFor(user) };
}

/** A request with headers that `fetch` will not send, such as Host and Upgrade. Resolves with its status. */
export async function statusOf(url, headers, method = "GET") {
  const [response] = await once(request(url, { method, headers, agent: false }).end(), "response");
  response.destroy();
  return response.statusCode;
}

/** Opens an event stream and keeps reading it. */
export async function openStream(gateway, method, path, body, options = {}) {
  const controller = new AbortController();
  const response = await gateway.fetch(method, path, body, { ...options, signal: controller.signal });
  const stream = {
    text: "",
    ended: false,
    close: () => controller.abort(),
    events: () =>
      [...stream.text.matchAll(/(?:id: (\d+)\n)?event: (\w+)\ndata: (.*)\n\n/g)].map(([, id, name, data]) => ({
        ...JSON.parse(data),
        eventId: id,
        eventName: name,
      })),
  };
  async function read() {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) stream.text += piece;
    stream.ended = true;
  }
  onTestFinished(stream.close);
  return Object.assign(stream, { finished: read().catch(() => {}) });
}

export async function submit(gateway, session, query, options) {
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: session }, options);
  return (await gateway.request("POST", `/api/v1/sessions/${session}/turns`, { query }, options)).body.turn_id;
}

export const getter = (gateway, options) => async (path) =>
  (await gateway.request("GET", path, undefined, options)).body;
