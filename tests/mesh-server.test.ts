// The official A2A client against the built gateway.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { LegacyJsonRpcTransport } from "@a2a-js/sdk/compat/v0_3/client";
import { expect, onTestFinished, test } from "vitest";
import { LOCAL_OWNER } from "../src/access/users.ts";
import { derivedSessionId } from "../src/sessions/direct.ts";
import { OWNER_TOKEN, startGateway } from "./support/gateway.ts";

const withToken = (token) => (url, init) =>
  fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });

function connect(gateway, token) {
  const transports = [new JsonRpcTransportFactory({ fetchImpl: withToken(token) })];
  return new ClientFactory({ transports }).createFromUrl(gateway.url);
}

function say(text, fields = {}, configuration = {}) {
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields };
  return SendMessageRequest.fromJSON({ message, configuration });
}

const stateOf = (task) => TaskState[task.status.state].replace("TASK_STATE_", "");
const answerOf = (task) => task.artifacts[0].parts[0].content.value;

async function collect(stream) {
  const events = [];
  for await (const { payload } of stream) events.push(payload);
  return events;
}

test("clients of both versions send, stream, list and cancel, each seeing only its own tasks", async () => {
  const gateway = await startGateway({
    agents: { main: { description: "Helps", rateLimit: { perMinute: 100 } }, vault: {} },
    users: { laptop: {}, other: {} },
  });
  const card = (await gateway.request("GET", "/.well-known/agent-card.json", undefined, { token: null })).body;
  expect(card).toMatchObject({ url: `${gateway.url}/a2a`, protocolVersion: "0.3", skills: [{ id: "main" }] });
  expect(JSON.stringify(card)).not.toMatch(new RegExp(`vault|${gateway.root}`));
  expect((await gateway.request("POST", "/a2a", {}, { token: null })).status).toBe(401);

  const token = await gateway.tokenFor("laptop");
  const client = await connect(gateway, token);
  const first = say("pelican SAY[[hello]]", { contextId: "talk" });
  const [task, twin] = await Promise.all([client.sendMessage(first), client.sendMessage(first)]);
  expect([stateOf(task), answerOf(task), task.contextId, twin.id]).toEqual(["COMPLETED", "hello", "talk", task.id]);
  expect(gateway.claudeLog("prompt")).toHaveLength(1);
  expect(answerOf(await client.sendMessage(say("RECALL[[pelican]]", { contextId: "talk" })))).toBe("REMEMBERED");
  await expect(client.sendMessage(say("more", { taskId: task.id }))).rejects.toThrow("has ended");
  await expect(client.sendMessage(say("hi", { metadata: { agent: "vault" } }))).rejects.toThrow("one of: main");
  await expect(client.sendMessage(say("hi", { metadata: { hops: 4 } }))).rejects.toThrow("at most 3 times");
  await expect(client.sendMessage(say(" "))).rejects.toThrow("empty");

  const other = await connect(gateway, await gateway.tokenFor("other"));
  await expect(other.getTask({ id: task.id })).rejects.toThrow("no such task");
  expect((await other.listTasks(ListTasksRequest.fromJSON({}))).totalSize).toBe(0);
  expect(answerOf(await other.sendMessage(say("RECALL[[pelican]]", { contextId: "talk" })))).toBe("FORGOTTEN");
  const page = await client.listTasks(ListTasksRequest.fromJSON({ pageSize: 1 }));
  const rest = await client.listTasks(ListTasksRequest.fromJSON({ pageToken: page.nextPageToken }));
  expect([page.totalSize, rest.tasks.map(({ id }) => id), rest.nextPageToken]).toEqual([2, [task.id], ""]);

  const legacy = new LegacyJsonRpcTransport({ endpoint: card.url, fetchImpl: withToken(token) });
  expect(answerOf(await legacy.getTask({ id: task.id }))).toBe("hello");
  for (const each of [client, legacy]) {
    const events = await collect(each.sendMessageStream(say("SAY[[one two three]] SLOW[[10]]", { contextId: "talk" })));
    const pieces = events.flatMap(({ value }) => value.artifact?.parts[0].content.value ?? []);
    expect([events[0].$case, pieces.join(""), stateOf(events.at(-1).value)]).toEqual([
      "task",
      "one two three",
      "COMPLETED",
    ]);
  }

  const { id } = await client.sendMessage(say("HANG[[]]", { contextId: "talk" }, { returnImmediately: true }));
  const subscription = client.resubscribeTask({ id });
  await subscription.next();
  await expect(other.cancelTask({ id })).rejects.toThrow("no such task");
  expect(stateOf(await client.cancelTask({ id }))).toBe("CANCELED");
  expect(stateOf((await collect(subscription)).at(-1).value)).toBe("CANCELED");

  await gateway.kill();
  await gateway.start();
  expect(await (await connect(gateway, token)).sendMessage(first)).toEqual(task);
});

test("only those who may approve answer an approval, and files pass both ways", async () => {
  const gateway = await startGateway({ users: { laptop: {} } });
  const [peer, owner] = [await connect(gateway, await gateway.tokenFor("laptop")), await connect(gateway, OWNER_TOKEN)];
  const exists = (name) => existsSync(join(gateway.workspace(), name));

  const task = await peer.sendMessage(say("RUN[[touch one]]"));
  expect([stateOf(task), task.status.message.metadata.mayAnswer]).toEqual(["INPUT_REQUIRED", false]);
  await expect(peer.sendMessage(say("allow", { taskId: task.id }))).rejects.toMatchObject({
    envelopeCode: -32000,
    message: expect.stringContaining("Only an owner"),
  });
  const yes = say("Allow", { taskId: task.id });
  await expect(owner.sendMessage(say("perhaps", { taskId: task.id }))).rejects.toThrow('Answer "allow"');
  const withFile = { taskId: task.id, parts: [{ text: "allow" }, { raw: "AA==" }] };
  await expect(owner.sendMessage(say("", withFile))).rejects.toThrow("takes no files");
  const allowed = await owner.sendMessage(yes);
  expect(stateOf(allowed)).toBe("COMPLETED");
  expect(await owner.sendMessage(yes)).toEqual(allowed);

  const own = (await collect(owner.sendMessageStream(say("RUN[[touch two]]")))).at(-1).value;
  expect(own.status.message.metadata).toMatchObject({ mayAnswer: true, approval: { summary: "touch two" } });
  const stale = { taskId: own.taskId, metadata: { request: task.status.message.metadata.request } };
  await expect(owner.sendMessage(say("allow", stale))).rejects.toThrow("not waiting for this answer");
  expect(stateOf(await owner.sendMessage(say("deny", { taskId: own.taskId })))).toBe("COMPLETED");
  expect([exists("one"), exists("two")]).toEqual([true, false]);

  writeFileSync(join(gateway.workspace(), "report.csv"), "a,b");
  const note = { raw: Buffer.from("heron").toString("base64"), filename: "../note.txt" };
  const parts = [{ text: "SAY[[See [it](report.csv).]]" }, note];
  const { artifacts } = await peer.sendMessage(say("", { parts }));
  expect(artifacts[1].parts[0]).toMatchObject({ filename: "report.csv", content: { value: Buffer.from("a,b") } });
  const [stored] = /\/[\w/-]+-note\.txt/.exec(JSON.stringify(gateway.claudeLog("prompt")));
  expect(readFileSync(stored, "utf8")).toBe("heron");

  let fetches = 0;
  const inside = createServer((_request, response) => response.end(String(++fetches)));
  await new Promise((resolve) => inside.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => inside.close());
  const url = `http://127.0.0.1:${inside.address().port}/file`;
  await expect(peer.sendMessage(say("", { parts: [note, { url }] }))).rejects.toThrow("private address");
  expect([fetches, readdirSync(join(gateway.home, "attachments")).length]).toEqual([0, 1]);

  // Whoever took the id of another's context first would be handed its files.
  const asPeer = { token: await gateway.tokenFor("laptop") };
  for (const names of [
    ["a2a", LOCAL_OWNER, "next"],
    ["openai", LOCAL_OWNER, "main", "next"],
  ]) {
    const body = { session_id: derivedSessionId(...names), message: "hi" };
    for (const path of ["/api/v1/sessions/create", "/task"]) {
      expect((await gateway.request("POST", path, body, asPeer)).status).toBe(409);
    }
  }
  await owner.sendMessage(say("hi", { contextId: "next" }));
  const taken = { session_id: derivedSessionId("a2a", LOCAL_OWNER, "next") };
  expect((await gateway.request("POST", "/api/v1/sessions/create", taken)).body.title).toBe("hi");
});
