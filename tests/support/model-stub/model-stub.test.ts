import OpenAI from "openai";
import { afterAll, expect, test } from "vitest";
import { startModelStub } from "./index.ts";

const stub = await startModelStub();
const client = new OpenAI({ baseURL: `${stub.url}/v1`, apiKey: "dummy", maxRetries: 0 });
afterAll(() => stub.close());

async function chat(content: string) {
  const completion = await client.chat.completions.create({
    model: "m",
    messages: [{ role: "user", content }],
  });
  return completion.choices[0].message.content;
}

test("a counted failure clears, and an outage lasts until it is ended", async () => {
  await expect(chat("FAIL[[503 1]] SAY[[back]]")).rejects.toMatchObject({ status: 503 });
  expect(await chat("FAIL[[503 1]] SAY[[back]]")).toBe("back");
  stub.failWith(429);
  await expect(chat("hi")).rejects.toMatchObject({ status: 429 });
  stub.recover();
  expect(await chat("hi")).toBe("ok");
  expect(stub.requests.at(-1).headers.authorization).toBe("Bearer dummy");
});

test("chained calls run in order over the Responses API, and quoted ones do not", async () => {
  const tools = [{ type: "function", name: "exec_command", parameters: { properties: { cmd: {} } } }];
  const input = [{ role: "user", content: "RUN[[old]] and now RUN[[a]] THEN RUN[[b]]" }];
  for (const cmd of ["a", "b"]) {
    const [call] = (await client.responses.create({ model: "m", input, tools })).output;
    expect(JSON.parse(call.arguments)).toEqual({ cmd });
    input.push(call, { type: "function_call_output", call_id: call.call_id, output: `ran ${cmd}` });
  }
  const { output } = await client.responses.stream({ model: "m", input, tools }).finalResponse();
  expect(output[0].content[0].text).toBe("TOOL SAID: ran a\nran b");
});

test("Gemini's stream comes word by word", async () => {
  const body = JSON.stringify({
    contents: [{ role: "user", parts: [{ text: "SLOW[[1]] SAY[[one two]]" }] }],
  });
  const response = await fetch(`${stub.url}/v1beta/models/m:streamGenerateContent?alt=sse`, {
    method: "POST",
    body,
  });
  expect((await response.text()).match(/(?<="text":")[^"]+/g)).toEqual(["one ", "two"]);
});
