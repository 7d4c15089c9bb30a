import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SCRIPTED_CLAUDE, startGateway } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";
import { exchange, isAlive, linesOf, prompts, sees } from "./support.ts";

test("a CLI's odd turns each get one right answer", async () => {
  const { chat } = await startTelegramGateway({ limits: { approvalSeconds: 0.5 } });
  await exchange(chat, "PESTER[[Shall I?]]", "UNKNOWN REQUEST: error");
  await sees(chat, "Shall I?\n\nExpired without an answer.");

  await exchange(chat, "EMPTY[[]] SAY[[real]]", "real");
  await exchange(chat, "SAY[[own]]", "own");
  await expect.poll(() => chat.texts().slice(2)).toEqual(["real", "own"]);
});

test("a lost CLI session is started afresh once, from the transcript; /compact keeps only the summary", async () => {
  const gateway = await startGateway();
  await gateway.execute("FORGET[[]] pelican");
  const [lost] = gateway.claudeLog("prompt");
  await expect.poll(() => isAlive(lost.pid)).toBe(false);
  expect((await gateway.execute("RECALL[[pelican]]")).response).toBe("REMEMBERED");
  await gateway.stop();
  await gateway.start();
  await gateway.execute("again");
  const [, fresh, resumed] = gateway.claudeLog("prompt");
  expect(fresh.sessionId).not.toBe(lost.sessionId);
  expect(resumed).toMatchObject({ sessionId: fresh.sessionId, prompt: "again" });
  expect(JSON.stringify(resumed.content)).not.toContain("pelican");

  await gateway.execute("/compact SAY[[walrus]]");
  expect((await gateway.execute("RECALL[[walrus]]")).response).toBe("REMEMBERED");
  expect((await gateway.execute("RECALL[[pelican]]")).response).toBe("FORGOTTEN");
});

test("a CLI gets provider keys only where its agent opts in, and never the gateway's token", async () => {
  const providers = { paid: { api: "anthropic", apiKey: "dummy-chosen" } };
  const env = { ANTHROPIC_API_KEY: "dummy-stray", OPENAI_API_KEY: "dummy-stray" };
  const gateway = await startGateway({ providers, agents: { main: {}, metered: { provider: "paid" } } }, env);
  async function environmentOf(agent) {
    await gateway.request("POST", "/task", { agent, message: "hi" });
    const { pid } = gateway.claudeLog("prompt").at(-1);
    return gateway.claudeLog("spawn").find((spawn) => spawn.pid === pid).env;
  }
  expect(JSON.stringify(await environmentOf("main"))).not.toContain("dummy-");
  expect((await environmentOf("metered")).ANTHROPIC_API_KEY).toBe("dummy-chosen");
});

test("passing failures are retried with growing waits, and lasting ones name their remedy", async () => {
  const agents = { main: {}, out: { env: { SCRIPTED_CLAUDE_START: "signed-out" } } };
  const gateway = await startGateway({ agents, limits: { retries: 2, retryDelaySeconds: 0.3 } });
  const beganAtMs = Date.now();
  expect((await gateway.execute("FLAKY[[2]] SAY[[through]]")).response).toBe("through");
  expect(Date.now() - beganAtMs).toBeGreaterThanOrEqual(300 + 600);
  expect((await gateway.execute("FAIL[[500]]")).error.message).toContain("try again");
  expect(prompts(gateway)).toHaveLength(6);

  const task = async (agent) => (await gateway.request("POST", "/task", { agent, message: "hi" })).body;
  expect((await task("out")).error).toContain("claude auth login");
  expect(prompts(gateway)).toHaveLength(7);
  gateway.configure({ runtimes: { claude: { command: join(gateway.root, "absent") } } });
  await expect.poll(async () => (await task("main")).error).toMatch(/install/i);
  gateway.configure({ runtimes: { claude: { command: SCRIPTED_CLAUDE } } });
  await expect.poll(async () => (await task("main")).content).toBe("ok");
});

test("a spare is used, is replaced when its launch changes, and has no tools until it is claimed", async () => {
  const gateway = await startGateway({ agents: { main: {}, second: {} } });
  const spawnWith = (version) => gateway.claudeLog("spawn").find(({ env }) => env.VERSION === version);
  await expect.poll(() => spawnWith(undefined)).toBeDefined();
  const first = spawnWith(undefined);
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "send_file", arguments: { path: "a" } } };
  const { url, headers } = first.mcpServers.trunkline;
  const reply = await fetch(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify(call),
  });
  // Only a stream can be kept alive through a long call.
  expect(reply.headers.get("content-type")).toBe("text/event-stream");
  expect(JSON.parse(/^data: (.+)$/m.exec(await reply.text())[1]).result).toEqual({
    isError: true,
    content: [{ type: "text", text: "These tools work only during a turn." }],
  });

  const runOn = (agent) => gateway.request("POST", "/task", { agent, message: "hi" });
  await runOn("second");
  await expect.poll(() => gateway.claudeLog("spawn")).toHaveLength(3);
  gateway.configure({ agents: { main: { env: { VERSION: "main-2" } }, second: { env: { VERSION: "second-2" } } } });
  await expect.poll(() => spawnWith("main-2")).toBeDefined();
  await expect.poll(() => isAlive(first.pid)).toBe(false);
  await runOn("main");
  expect(gateway.claudeLog("prompt").at(-1).pid).toBe(spawnWith("main-2").pid);

  await runOn("second");
  await expect.poll(() => gateway.claudeLog("spawn").filter(({ env }) => env.VERSION === "second-2")).toHaveLength(2);
});

test("an api conversation keeps its tools' results past the step limit, for /continue", async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const gateway = await startGateway({
    providers: { stub: { baseUrl: `${stub.url}/v1` } },
    agents: { main: { runtime: "api", provider: "stub", model: "stub", mode: "yolo", maxSteps: 1 } },
  });
  writeFileSync(join(gateway.workspace(), "note"), "platypus");
  expect((await gateway.execute("RUN[[echo ran >> log; cat note]]")).error.message).toContain("limit of 1 step");
  expect((await gateway.execute("/continue RECALL[[platypus]]")).response).toBe("REMEMBERED");
  expect(linesOf(gateway, "log")).toEqual(["ran"]);
});
