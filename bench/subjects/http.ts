import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";

export const TOKEN = "dummy-benchmark-token";

/** A GET, or with a body a POST. Not `fetch`, whose own millisecond would blur the quickest rows. */
export async function call(url: string, body?: object, method = body ? "POST" : "GET"): Promise<string> {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const sent = request(url, { method, headers, timeout: 120_000 });
  sent.on("timeout", () => sent.destroy(new Error(`${url} did not answer.`)));
  sent.end(body && JSON.stringify(body));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  const reply = await text(response);
  if ((response.statusCode ?? 0) >= 300) throw new Error(`${url} answered ${response.statusCode}: ${reply}`);
  return reply;
}

/** One turn in OpenAI's chat format, where `user` names the conversation. */
export async function complete(baseUrl: string, model: string, user: string, content: string): Promise<string> {
  const reply = await call(`${baseUrl}/v1/chat/completions`, { model, user, messages: [{ role: "user", content }] });
  return JSON.parse(reply).choices[0].message.content;
}
