import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { OWNER_TOKEN, prepareGateway, startGateway } from "../support/gateway.ts";
import { getter, openStream, statusOf, submit } from "./support.ts";

test("tasks, sessions, turns, history and events have their documented shapes", async () => {
  const gateway = await startGateway();
  const get = getter(gateway);
  const post = (...args) => gateway.request("POST", ...args);
  expect(await get("/health")).toMatchObject({ status: "ok", agents: [{ id: "main" }], channels: [] });
  expect((await post("/task", { agent: "main", message: "SAY[[hi]]" })).body).toMatchObject({
    content: "hi",
    tokensUsed: 110,
    duration: expect.any(Number),
  });
  const created = await post("/api/v1/sessions/create", { session_id: "s" });
  expect(created.body).toMatchObject({ session_id: "s", agent: "main", runtime: "claude", model: "default" });

  const streamed = await openStream(gateway, "POST", "/api/v1/sessions/s/stream", { query: "SLOW[[1]] SAY[[a b c]]" });
  await streamed.finished;
  const events = streamed.events();
  expect(events.map(({ type }) => type)).toEqual(events.map(({ eventName }) => eventName));
  expect([events[0], events.at(-1)]).toMatchObject([{ type: "start" }, { type: "done", response: "a b c" }]);
  expect(events.map(({ type, text }) => (type === "chunk" ? text : "")).join("")).toBe("a b c");

  const live = await openStream(gateway, "GET", "/api/v1/events");
  const dropped = await openStream(gateway, "POST", "/api/v1/sessions/s/stream", { query: "RUN[[touch x; echo on]]" });
  await expect.poll(() => [live, dropped].every(({ text }) => text.includes("event: approval"))).toBe(true);
  dropped.close();
  live.close();
  const [approval] = (await get("/api/v1/approvals")).approvals;
  expect(approval).toMatchObject({ session_id: "s", tool: "Bash", summary: "touch x; echo on" });
  await post(`/api/v1/approvals/${approval.id}`, { decision: "allow" });
  await expect.poll(() => get(`/api/v1/turns/${approval.turn_id}`)).toMatchObject({ state: "done" });
  const headers = { "last-event-id": live.events().at(-1).eventId };
  const resumed = await openStream(gateway, "GET", "/api/v1/events", undefined, { headers });
  await expect.poll(() => resumed.events().at(-1)).toMatchObject({ type: "finished", state: "done" });
  expect(Number(resumed.events()[0].eventId)).toBe(Number(headers["last-event-id"]) + 1);

  const keyed = (query) => post("/api/v1/sessions/s/turns", { query }, { headers: { "idempotency-key": "k" } });
  const [first, second] = await Promise.all([keyed("SAY[[once]]"), keyed("SAY[[once]]")]);
  expect([first.status, second.status, second.body]).toEqual([202, 202, first.body]);
  expect((await keyed("something else")).status).toBe(409);
  await expect.poll(() => get(`/api/v1/turns/${first.body.turn_id}`)).toMatchObject({ response: "once" });
  const page = await get("/api/v1/history/sessions/s/messages?limit=2");
  expect(page.messages).toMatchObject([
    { role: "user", content: "SAY[[once]]" },
    { role: "assistant", content: "once" },
  ]);
  expect((await get(`/api/v1/history/sessions/s/messages?before=${page.next_before}`)).messages).toHaveLength(4);
  expect(await get("/api/v1/history/sessions?limit=1")).toMatchObject({ next_offset: 1 });
  expect(await get(`/api/v1/history/sessions?q=${encodeURIComponent('"a* NEAR( OR')}`)).toEqual({ sessions: [] });
  expect((await gateway.execute("FAIL[[400]]", "s")).error.code).toBe("turn_failed");
  const hung = await submit(gateway, "s", "HANG[[]]");
  expect((await post(`/api/v1/turns/${hung}/cancel`)).body.state).toBe("cancelled");
});

test("the official OpenAI client lists, completes, streams and gets errors", async () => {
  const gateway = await startGateway();
  const client = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: OWNER_TOKEN });
  const ask = (content, extra) => ({ model: "main", messages: [{ role: "user", content }], ...extra });
  const answer = async (body) => (await client.chat.completions.create(body)).choices[0].message.content;
  expect((await client.models.list()).data).toMatchObject([{ id: "main" }]);

  const options = { user: "u", stream_options: { include_usage: true } };
  const streamed = await client.chat.completions
    .stream(ask("SLOW[[1]] SAY[[a walrus]]", options))
    .finalChatCompletion();
  expect(streamed).toMatchObject({
    choices: [{ message: { content: "a walrus" }, finish_reason: "stop" }],
    usage: { total_tokens: 110 },
  });
  expect(await answer(ask([{ type: "text", text: "RECALL[[walrus]]" }], { user: "u" }))).toBe("REMEMBERED");
  const messages = [{ role: "assistant", content: "pelican" }, ...ask("RECALL[[pelican]]").messages];
  expect(await answer({ model: "main", messages })).toBe("REMEMBERED");

  await expect(answer(ask("hi", { model: "gpt" }))).rejects.toBeInstanceOf(OpenAI.NotFoundError);
  await expect(answer(ask("FAIL[[400]]", { user: "u" }))).rejects.toMatchObject({ status: 502 });
  const failures = (await getter(gateway)("/api/v1/history/sessions?q=FAIL")).sessions;
  const transcript = await getter(gateway)(`/api/v1/history/sessions/${failures[0].session_id}/messages`);
  expect(transcript.messages.filter(({ content }) => content === "FAIL[[400]]")).toHaveLength(1);
  const failing = client.chat.completions.stream(ask("FAIL[[400]]", { user: "u" }));
  await expect(failing.finalChatCompletion()).rejects.toMatchObject({ code: "turn_failed" });
});

test("bad requests get a 4xx that says why, and secrets reach no reply, stream or log", async () => {
  const secret = 'sk-"quoted"-0123456789';
  const gateway = prepareGateway({}, { LOG_LEVEL: "trace" });
  writeFileSync(join(gateway.home, ".env"), `A_KEY='${secret}'\nB_KEY=password\nC_KEY=started_at\n`);
  await gateway.start();
  for (const [body, status, why] of [
    ["{", 400, "not valid JSON"],
    ["null", 400, "expected object"],
    ['{"message":5}', 400, "message: "],
    ['{"message":" "}', 400, "empty"],
    ['{"message":"hi","session_id":".."}', 400, "session_id"],
    ['{"message":"hi","agent":"nobody"}', 404, "no agent"],
    ["[".repeat(100_000) + "]".repeat(100_000), 400, "nested"],
    [`[${"1,".repeat(200_000)}1]`, 413, "values"],
    [JSON.stringify({ message: "x".repeat(1_100_000) }), 413, "million"],
    ["x".repeat(5_000_000), 413, "larger"],
  ]) {
    const reply = await gateway.request("POST", "/task", body);
    expect([reply.status, reply.body.error.message]).toEqual([status, expect.stringContaining(why)]);
  }

  // A client that reads only after it has sent everything.
  const socket = connect(new URL(gateway.url).port, "127.0.0.1").pause();
  const size = 80 * 2 ** 20;
  socket.write(`POST /task HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${OWNER_TOKEN}\r\n`);
  socket.write(`Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n${size.toString(16)}\r\n`);
  socket.write(Buffer.alloc(size));
  await new Promise((resolve) => socket.write("\r\n0\r\n\r\n", resolve));
  expect(Buffer.concat(await socket.toArray()).toString()).toMatch(/^HTTP\/1.1 413.*larger than/s);

  const query = `SAY[[the password is ${secret} or ${OWNER_TOKEN}]]`;
  expect(await gateway.execute(query, "s")).toMatchObject({
    started_at: expect.any(String),
    response: "the password is [hidden] or [hidden]",
  });
  const streamed = await openStream(gateway, "POST", "/api/v1/sessions/s/stream", { query: `SLOW[[1]] ${query}` });
  await streamed.finished;
  const shown = [
    await gateway.execute('!cat "$HOME/home/.env"', "s"),
    await getter(gateway)("/api/v1/history/sessions/s/messages"),
    await getter(gateway)(`/api/v1/turns/${encodeURIComponent(secret)}`),
    streamed.text,
  ].map((value) => JSON.stringify(value));
  for (const text of shown) expect(text).toContain("[hidden]");
  const log = readFileSync(join(gateway.home, "logs/gateway.log"), "utf8");
  expect([...shown, log, gateway.output].join()).not.toMatch(/0123456789|dummy-owner-token/);
});

test("a taken port stops no other address, addresses follow the config, and a bad save changes nothing", async () => {
  const blocker = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void blocker.close());
  await once(blocker, "listening");
  const taken = `127.0.0.1:${blocker.address().port}`;
  const gateway = await startGateway({ node: { bind: [taken, "127.0.0.1:0"] } });
  const problems = async () => (await getter(gateway)("/health")).problems;
  expect(await problems()).toEqual([expect.stringContaining(`${taken} is taken`)]);

  await once(blocker.close(), "close");
  gateway.configure({ agents: { second: {} } });
  await expect.poll(problems).toEqual([]);
  expect(await statusOf(`http://${taken}/health`, {})).toBe(200);

  gateway.configure({ agents: { third: { mdoe: "ask" } } });
  expect(await problems()).toEqual([expect.stringMatching(/line \d+: agents.third.mdoe: .*Did you mean "mode"/)]);
  expect(await getter(gateway)("/agents")).toMatchObject([{ id: "second" }]);
});
