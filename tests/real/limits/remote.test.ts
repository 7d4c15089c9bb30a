// The limits of the mesh and of the api runtime's tools, in the built program under a memory cap.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { startModelStub } from "../../support/model-stub/index.ts";

const MB = 2 ** 20;
const SLOW = { timeout: 180_000 };

function* endless() {
  while (true) yield "x".repeat(MB);
}

/** An A2A agent whose answer has as many megabytes as the task says. Its `/endless` is a page without end. */
async function startFarEnd() {
  const server = createServer(async (request, response) => {
    const flood = () => Readable.from(endless()).pipe(response);
    if (request.url === "/endless") return flood();
    const card = { supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }] };
    if (request.method === "GET") return response.end(JSON.stringify(card));
    const { id, params } = await json(request);
    const parts = params.message?.parts ?? [{ text: "0" }];
    if (parts[0].text === "endless") return flood();
    const text = parts.length > 1 ? `${parts.length - 1} arrived` : "x".repeat(Number(parts[0].text) * MB);
    const message = { messageId: "reply", role: "ROLE_AGENT", parts: [{ text }] };
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { message } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return url;
}

async function setUp() {
  const [stub, url] = [await startModelStub(), await startFarEnd()];
  onTestFinished(() => stub.close());
  const config = {
    providers: { stub: { api: "anthropic", baseUrl: `${stub.url}/v1`, apiKey: "dummy" } },
    agents: { main: { runtime: "api", provider: "stub", model: "stub-model", mode: "yolo", maxSteps: 3 } },
    mesh: { peers: [{ name: "far", url }] },
  };
  const gateway = await startGateway(config, { NODE_OPTIONS: "--max-old-space-size=200" });
  mkdirSync(gateway.workspace(), { recursive: true });
  const put = (name, content) => writeFileSync(join(gateway.workspace(), name), content);
  const say = async (text) => {
    const { response, error } = await gateway.execute(text, randomUUID());
    return error?.message ?? error ?? response;
  };
  return { gateway, url, put, say };
}

test("the mesh, as a server and as a client", SLOW, async () => {
  const { gateway, put, say } = await setUp();
  const rpc = (method, params, version = "1.0") =>
    gateway.request("POST", "/a2a", { jsonrpc: "2.0", id: 1, method, params }, { headers: { "a2a-version": version } });
  async function send(files, fileBytes, messageId = randomUUID()) {
    const file = { raw: Buffer.alloc(fileBytes).toString("base64"), filename: "a.bin" };
    const parts = [{ text: "SAY[[taken]]" }, ...Array(files).fill(file)];
    const { body } = await rpc("SendMessage", { message: { messageId, role: "ROLE_USER", parts } });
    return body.error?.message ?? body.result.task.artifacts[0].parts[0].text;
  }
  expect(await send(20, 1.45 * MB, "i".repeat(200))).toBe("taken");
  expect(await send(5000, 1)).toContain("at most 20 files");
  expect(await send(20, 4 * MB)).toMatch(/40 MB|large/);
  expect(await send(0, 0, "i".repeat(100_000))).toContain("at most 200 characters");
  expect((await rpc("ListTasks", { pageSize: 100 })).body.result.totalSize).toBe(1);
  expect((await rpc("ListTasks", { pageSize: 1e6 })).body.error.message).toContain("from 1 to 100");

  const field = fc.constantFrom(
    "id",
    "message",
    "messageId",
    "parts",
    "text",
    "raw",
    "url",
    "kind",
    "role",
    "metadata",
    "taskId",
    "contextId",
    "pageSize",
    "status",
    "historyLength",
    "configuration",
  );
  const anything = fc.object({ key: field, maxDepth: 2, values: [fc.constantFrom(null, "", "a", -1, 1.5, true)] });
  const message = anything.map((fields) => ({ message: { messageId: "m", role: "user", parts: [], ...fields } }));
  const methods = fc.constantFrom(
    "SendMessage",
    "GetTask",
    "ListTasks",
    "CancelTask",
    "SubscribeToTask",
    "message/send",
    "tasks/get",
    "tasks/cancel",
  );
  for (const [method, params] of fc.sample(fc.tuple(methods, fc.oneof(anything, message)), { seed: 1, numRuns: 300 })) {
    const { status, body } = await rpc(method, params, method.includes("/") ? "0.3" : "1.0");
    expect.soft([status, body.error?.code], JSON.stringify([method, params, body])).not.toContain(-32603);
    expect(status).toBe(200);
  }

  expect(await say("/mesh far 39")).toHaveLength(2_000_000);
  expect(await say("/mesh far endless")).toContain("larger than 40 MB");
  put("fits.zip", Buffer.alloc(19.9 * MB));
  put("huge.zip", Buffer.alloc(100 * MB));
  expect(await say("/mesh far See [it](fits.zip)")).toBe("1 arrived");
  expect(await say("/mesh far See [it](huge.zip)")).toContain("20 MB");
  expect(await say("SAY[[well]]")).toBe("well");
});

test("the api runtime's tools", SLOW, async () => {
  const { url, put, say } = await setUp();
  const call = (tool, input) => say(`CALL[[${tool} ${JSON.stringify(input)}]]`);
  put("fits.txt", `first${"\n".repeat(9_990_000)}`);
  put("huge.txt", "x".repeat(100 * MB));
  put("many.txt", "match\n".repeat(300_000));
  expect(await call("read", { path: "fits.txt", limit: 1 })).toContain("first");
  expect(await call("edit", { path: "fits.txt", old_text: "\n", new_text: "x" })).toContain("9990000 times");
  expect(
    await call("edit", { path: "many.txt", old_text: "m", new_text: "x".repeat(1000), replace_all: true }),
  ).toContain("10 MB");
  expect(await call("read", { path: "huge.txt" })).toContain("over 10 MB");
  expect(await call("search", { pattern: "match" })).toContain("many.txt:1: match");
  expect((await call("fetch", { url: `${url}/endless` })).length).toBeLessThan(31_000);
  expect((await say("RUN[[head -c 300000000 /dev/zero | tr '\\0' x]]")).length).toBeLessThan(31_000);
  expect(await say("RUN[[echo a]] THEN RUN[[echo b]]")).toContain("TOOL SAID");
  expect(await say(Array(9).fill("RUN[[true]]").join(" THEN "))).toContain("limit of 3 steps");
});
