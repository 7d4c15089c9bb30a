import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";

test("hooks hear turn and tool events that match, and one can refuse a tool", async () => {
  const posted = [];
  const server = createServer(async (request, response) => response.end(String(posted.push(await json(request)))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const gateway = await startGateway({
    agents: { main: { mode: "yolo" } },
    hooks: {
      ended: { event: "turn.end", url },
      ran: { event: "tool.after", matcher: "Bash", url },
      never: { event: "tool.after", matcher: "Read", url },
    },
  });
  const guard = "if grep -q forbidden; then echo not that; exit 1; fi";
  expect(
    (await gateway.cli("hook", "add", "main", "--event", "tool.before", "--matcher", "shell", "--command", guard)).code,
  ).toBe(0);

  expect((await gateway.execute("RUN[[echo fine]]")).response).toContain("fine");
  await expect.poll(() => posted.map(({ event }) => event).sort()).toEqual(["tool.after", "turn.end"]);
  expect(posted.find(({ tool }) => tool)).toMatchObject({ agent: "main", summary: "echo fine", failed: false });
  expect((await gateway.execute("RUN[[touch forbidden]]")).response).toContain("not that");
  expect(existsSync(join(gateway.workspace(), "forbidden"))).toBe(false);
});

test("startup and shutdown instructions run, the latter within its limit and never at the next start", async () => {
  const { gateway, chat } = await startTelegramGateway({
    hooks: { slow: { event: "shutdown", prompt: "HANG[[]]", timeout: 1 } },
  });
  const hooks = "## Hooks\n### startup\nInstruction: SAY[[hello]]\n### Shutdown\nInstruction: SAY[[goodbye]]\n";
  writeFileSync(join(gateway.workspace(), "agents.md"), hooks);
  expect((await gateway.cli("hook", "list")).stdout).toMatch(/slow +config.*main\.startup +file.*hello/s);
  await expect.poll(async () => (await gateway.request("GET", "/health")).body.channels[0].state).toBe("ok");
  await gateway.stop();
  expect(chat.texts()).toContain("goodbye");

  gateway.configure({ hooks: { cut: { event: "startup", prompt: "HANG[[]]" } } });
  await gateway.start();
  const turns = async () => (await gateway.request("GET", "/health")).body.turns;
  await expect.poll(() => chat.texts()).toContain("hello");
  await expect.poll(turns).toEqual({ running: 1, queued: 0 });

  gateway.configure({ hooks: {} });
  await gateway.stop();
  await gateway.start();
  await expect.poll(() => chat.texts().join()).toContain("not run again");
  await expect.poll(turns).toEqual({ running: 0, queued: 0 });
});

test("a background task leaves its chat free, reports back, and can be listed and cancelled", async () => {
  const { gateway, chat } = await startTelegramGateway();
  chat.say("/bg HANG[[]]");
  chat.say("SAY[[still here]]");
  await expect.poll(() => chat.texts()).toContain("still here");
  const tasks = async () => (await gateway.request("GET", "/api/v1/background-tasks")).body.tasks;
  await expect.poll(tasks).toMatchObject([{ status: "running" }]);
  const [{ task_id }] = await tasks();
  chat.say(`/bg cancel ${task_id}`);
  await expect.poll(() => chat.texts()).toContain("It is cancelled.");

  chat.say('CALL[[background_task {"task": "count the herons"}]]');
  await expect.poll(() => chat.texts()).toContain("ok\n\nBackground task: count the herons");
  const { body } = await gateway.request("POST", "/api/v1/background-tasks", { prompt: "SAY[[by http]]" });
  const task = async () => (await gateway.request("GET", `/api/v1/background-tasks/${body.task_id}`)).body;
  await expect.poll(task).toMatchObject({ status: "done", response: "by http", session_id: body.session_id });

  await gateway.execute("/bg SAY[[for the browser]]", "parent");
  const messages = async () =>
    JSON.stringify((await gateway.request("GET", "/api/v1/history/sessions/parent/messages")).body);
  await expect.poll(messages).toContain("ended:");
});

test("a file in ipc/outbound is sent once when it is whole, and a refused one is kept with the reason", async () => {
  const { gateway, chat } = await startTelegramGateway({ agents: { main: { deliver: "telegram:1001" } } });
  const folder = join(gateway.workspace(), "ipc", "outbound");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "a.json"), '{"channelId": "telegram:1001", "te');
  writeFileSync(join(folder, "b.json"), '{"channelId": "telegram:1002", "text": "not allowed"}');
  writeFileSync(join(folder, "c.json"), '\uFEFF{"channelId": "telegram:1001", "text": "whole"}\r\n');
  await expect.poll(() => chat.texts()).toEqual(["whole"]);

  writeFileSync(join(folder, "a.json"), '{"channelId": "telegram:1001", "text": "finished"}');
  await expect.poll(() => chat.texts()).toEqual(["whole", "finished"]);
  const kept = readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name), "utf8"));
  expect(kept).toEqual([expect.stringContaining("not allowed"), expect.stringContaining("may not write")]);
});
