import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { startModelStub } from "../../../tests/support/model-stub/index.ts";
import { runTurn, setUpRuntime, startTools, startTurn } from "../../../tests/support/runtime-harness.ts";
import { createRuntime } from "./index.ts";

const stub = await startModelStub();
afterAll(() => stub.close());
afterEach(() => {
  stub.recover();
  stub.requests.length = 0;
  vi.unstubAllEnvs();
});

async function connect(provider, changes = {}) {
  const launch = { model: "m", provider: { api: "openai", baseUrl: `${stub.url}/v1`, ...provider } };
  return (await setUpRuntime({ createRuntime, launch: () => launch })).open(changes);
}

const lastSent = () => JSON.stringify(stub.requests.at(-1).body);
const timesSent = (text: string) => lastSent().split(text).length - 1;

/** A server that gives these answers in order: a list of OpenAI deltas, or a function that writes the response. */
async function serveAnswers(...answers) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
    const answer = answers.shift();
    if (typeof answer === "function") return answer(response);
    for (const { end, ...delta } of answer) {
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: end }] })}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { bodies, server, baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
}

const shellCalls = (...inputs: string[]) => ({
  tool_calls: inputs.map((input, index) => ({
    index,
    id: `c${index}`,
    function: { name: "shell", arguments: input },
  })),
  end: "tool_calls",
});
const ECHO = '{"command": "echo hi"}';
const refusal = (message: string) => (response) => response.writeHead(400).end(JSON.stringify({ error: { message } }));

describe.each(["anthropic", "openai"])("%s", (api) => {
  test("sends little for a greeting, and takes no key from the environment", async () => {
    vi.stubEnv("ANTHROPIC_API_KEY", "stray");
    vi.stubEnv("OPENAI_API_KEY", "stray");
    expect((await runTurn(await connect({ api }), "hi")).text).toBe("ok");
    expect(stub.requests[0].bytes).toBeLessThan(3000);
    expect(JSON.stringify(stub.requests[0].headers)).not.toContain("stray");
  });

  test("a retried turn leaves its prompt and briefing in the history once", async () => {
    const connection = await connect({ api });
    const missed = [{ role: "assistant", text: "briefing" }];
    const ends = [];
    for (let attempt = 0; attempt < 3; attempt++) {
      ends.push((await runTurn(connection, "FAIL[[503 2]] quokka", { missed })).end.type);
    }
    expect(ends).toEqual(["failed", "failed", "finished"]);
    expect([timesSent("quokka"), timesSent("briefing")]).toEqual([1, 1]);
  });

  test("remembers a prompt that failed, unless the provider rejected it", async () => {
    const connection = await connect({ api });
    await runTurn(connection, "FAIL[[503]] quokka");
    await runTurn(connection, "FAIL[[400]] poison");
    await runTurn(connection, "try again");
    expect([timesSent("quokka"), timesSent("poison")]).toEqual([1, 0]);
  });

  test("retries a later step itself, and runs no tool twice", async () => {
    const gate = () => stub.failWith(529, { times: 1 });
    const { text, gated } = await runTurn(await connect({ api }), "RUN[[echo a]] THEN RUN[[echo b]]", {
      gate,
    });
    expect(text).toMatch(/^TOOL SAID: a\s+b$/);
    expect(gated).toHaveLength(2);
  });

  test("rides out a brief 429, and reports a long one at once with its reset time", async () => {
    const connection = await connect({ api });
    expect((await runTurn(connection, "FAIL[[429 1]]")).text).toBe("ok");
    stub.failWith(429, { headers: { "retry-after": "600" } });
    const { failure } = (await runTurn(connection, "hi")).end;
    expect(stub.requests).toHaveLength(3);
    expect(failure.message).toContain("10 minutes");
    expect(failure.resetsAtMs).toBeGreaterThan(Date.now() + 500_000);
  });

  test("cancels a model that never answers", async () => {
    const turn = startTurn(await connect({ api }), "HANG[[]]");
    await expect.poll(() => stub.requests).toHaveLength(1);
    turn.cancel();
    expect((await turn.done).end.type).toBe("cancelled");
  });

  test("fails when the server dies in the middle of an answer", async () => {
    const dying = await startModelStub();
    const turn = startTurn(await connect({ api, baseUrl: `${dying.url}/v1` }), `SLOW[[20]] SAY[[${"a ".repeat(900)}]]`);
    await expect.poll(() => turn.events.some((event) => event.type === "text")).toBe(true);
    await dying.close();
    expect((await turn.done).end.failure.kind).toBe("transient");
  });

  test("takes the first listed model, and names the remedy for a dropped connection and a refused listing", async () => {
    const { baseUrl } = await serveAnswers((response) => response.destroy());
    const { failure } = (await runTurn(await connect({ api, baseUrl }), "hi")).end;
    expect(failure).toMatchObject({ kind: "transient", message: expect.stringContaining("baseUrl") });
    const connection = await connect({ api }, { model: undefined });
    expect((await runTurn(connection, "hi")).end).toMatchObject({ model: (await connection.models())[0].id });
    stub.failWith(401);
    await expect(connection.models()).rejects.toMatchObject({ kind: "auth" });
  });
});

test("does not open without a provider", async () => {
  await expect(connect({}, { provider: undefined })).rejects.toMatchObject({ kind: "rejected" });
});

test("keeps Anthropic's prefix stable, with a breakpoint after it and one at the end", async () => {
  const connection = await connect({ api: "anthropic" });
  await runTurn(connection, "one", { context: "Monday" });
  await runTurn(connection, "two", { context: "Tuesday" });
  const [first, second] = stub.requests.map((request) => request.body);
  const cached = { cache_control: { type: "ephemeral" } };
  expect([second.system, second.tools]).toEqual([first.system, first.tools]);
  expect(second.system).toMatchObject([cached]);
  expect(second.messages.at(-1).content).toMatchObject([{ text: "Tuesday" }, { text: "two", ...cached }]);
  expect(timesSent("cache_control")).toBe(2);
});

test("shows no reasoning, and sets a blank line between the texts around a tool call", async () => {
  const { baseUrl } = await serveAnswers(
    [{ reasoning_content: "hmm" }, { content: "Looking.\n" }, shellCalls(ECHO)],
    [{ content: "<think>so</think>\nDone.", end: "stop" }],
  );
  expect((await runTurn(await connect({ baseUrl }), "hi")).text).toBe("Looking.\n\nDone.");
});

test("a stream that ends early or at the length limit is a failure, and its calls do not run", async () => {
  const { baseUrl } = await serveAnswers(
    [{ ...shellCalls(ECHO), end: undefined }],
    [{ content: "Half", end: "length" }],
  );
  const connection = await connect({ baseUrl });
  expect(await runTurn(connection, "hi")).toMatchObject({
    gated: [],
    end: { failure: { kind: "transient" } },
  });
  expect((await runTurn(connection, "hi")).end.failure.message).toContain("length limit");
});

test("a later answer that breaks off is carried on, not repeated", async () => {
  const { baseUrl, bodies } = await serveAnswers(
    [shellCalls(ECHO)],
    [{ content: "It said " }],
    [{ content: "hi.", end: "stop" }],
  );
  expect((await runTurn(await connect({ baseUrl }), "hi")).text).toBe("It said hi.");
  expect(bodies[2].messages.at(-2)).toEqual({ role: "assistant", content: "It said" });
});

test("every call has a result after a cancel, malformed ones too", async () => {
  const { baseUrl, bodies } = await serveAnswers([shellCalls("{oops", ECHO, ECHO)], [{ content: "ok", end: "stop" }]);
  const connection = await connect({ baseUrl });
  const turn = startTurn(connection, "hi", { gate: () => new Promise(() => {}) });
  await expect.poll(() => turn.gated).toHaveLength(1);
  turn.cancel();
  await turn.done;
  await runTurn(connection, "next");
  const results = bodies[1].messages.filter((message) => message.role === "tool");
  expect(results.map((result) => result.content.split(" ")[0])).toEqual(["The", "Stopped:", "Not"]);
});

test("sends less when the window is smaller than it was thought to be", async () => {
  const { baseUrl, bodies } = await serveAnswers(refusal("Maximum context length is 8192"), [
    { content: "ok", end: "stop" },
  ]);
  const missed = Array.from({ length: 40 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    text: "x".repeat(900),
  }));
  expect((await runTurn(await connect({ baseUrl }), "hi", { missed })).text).toBe("ok");
  expect(bodies[1].messages.length).toBeLessThan(bodies[0].messages.length / 2);
});

test.for([
  [400, [{ error: { code: 400, message: "The input token count (9000) exceeds the maximum number allowed" } }]],
  [400, { object: "error", message: "This model's maximum context length is 4096 tokens." }],
  [400, { error: "The number of tokens to keep is greater than the context length" }],
  [429, { error: { message: "Request too large for m on tokens per min (TPM): Limit 30000, Requested 31000." } }],
  [200, { error: { code: 400, message: "the request exceeds the available context size" } }],
])("knows a request that is too long by HTTP %i %j", async ([status, body]) => {
  const text = status === 200 ? `data: ${JSON.stringify(body)}\n\n` : JSON.stringify(body);
  const { baseUrl } = await serveAnswers(
    (response) => response.writeHead(status).end(text),
    [{ content: "ok", end: "stop" }],
  );
  expect((await runTurn(await connect({ baseUrl }), "hi")).text).toBe("ok");
});

test("a quota's reset is that of the allowance that ran out, and one inside a stream counts too", async () => {
  const headers = { "x-ratelimit-reset-requests": "9h", "x-ratelimit-reset-tokens": "1m0s" };
  const { baseUrl } = await serveAnswers(
    (response) => response.writeHead(429, headers).end(),
    (response) => response.writeHead(429, { ...headers, "x-ratelimit-remaining-requests": "0" }).end(),
    (response) => response.end('data: {"error": {"code": 401, "message": "No"}}\n\n'),
  );
  const connection = await connect({ baseUrl });
  expect((await runTurn(connection, "hi")).end.failure.message).toContain("60 seconds");
  expect((await runTurn(connection, "hi")).end.failure.message).toContain("9 hours");
  expect((await runTurn(connection, "hi")).end.failure.kind).toBe("auth");
});

test("an empty reply is asked about once, and the roles keep alternating", async () => {
  const empty = [{ content: "<think>hm</think>", end: "stop" }];
  const { baseUrl, bodies } = await serveAnswers(
    [shellCalls(ECHO)],
    empty,
    [{ content: "hi.", end: "stop" }],
    empty,
    empty,
  );
  const connection = await connect({ baseUrl });
  expect((await runTurn(connection, "hi")).text).toBe("hi.");
  expect(await runTurn(connection, "again")).toMatchObject({ text: "", end: { type: "finished" } });
  const roles = bodies[4].messages.map(({ role }) => role).join();
  expect(roles).toMatch(/tool(,assistant,user){3}$/);
});

test("reasoning without end is stopped, and its connection closed", async () => {
  const chunk = `data: ${JSON.stringify({ choices: [{ delta: { reasoning: "x".repeat(100_000) } }] })}\n\n`;
  let isClosed = false;
  const { baseUrl } = await serveAnswers((response) =>
    response.on("close", () => (isClosed = true)).write(chunk.repeat(21)),
  );
  expect((await runTurn(await connect({ baseUrl }), "hi")).end.failure.message).toContain("length limit");
  await expect.poll(() => isClosed).toBe(true);
});

test("a kept connection that the server has closed is replaced", async () => {
  const ok = [{ content: "ok", end: "stop" }];
  const { baseUrl } = await serveAnswers(ok, (response) => response.destroy(), ok);
  const connection = await connect({ baseUrl });
  await runTurn(connection, "hi");
  expect((await runTurn(connection, "again")).text).toBe("ok");
});

test("passes on why a request was rejected, without the key", async () => {
  const { baseUrl } = await serveAnswers(refusal("No tools\nfor hunter2."));
  const { end } = await runTurn(await connect({ baseUrl, apiKey: "hunter2" }), "hi");
  expect(end.failure.message).toContain("(No tools for …)");
});

test("an MCP server over HTTP gets its headers, and its tools pass the gate", async () => {
  const { url, token } = await startTools();
  const connection = await connect({}, { mcpServers: { far: { url, headers: { Authorization: `Bearer ${token}` } } } });
  const { text, gated } = await runTurn(connection, 'CALL[[far__shout {"text": "hello"}]]');
  expect(text).toContain("HELLO");
  expect(gated).toMatchObject([{ kind: "other" }]);
  await expect(connect({}, { mcpServers: { far: { url, headers: {} } } })).rejects.toThrow('"far" did not start');
});
