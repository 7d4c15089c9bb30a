import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModelStub } from "../support/model-stub/index.ts";
import { MEMBER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { cardIn, exchange, health, linesOf, prompts, sees, waitFor, YOLO } from "./support.ts";

test("sessions take turns for a slot, a full queue refuses, and a reload leaves the running turn alone", async () => {
  const { gateway, bot, chat } = await startTelegramGateway({ ...YOLO, limits: { concurrentTurns: 1, queueDepth: 3 } });
  const other = bot.privateChat(MEMBER);
  chat.say(`RUN[[echo ran >> log; ${waitFor("go")}; echo survived]]`);
  chat.say("a2");
  await exchange(chat, "a3", "number 2 in line");
  await exchange(other, "b1", "Queued");
  await exchange(other, "b2", "The queue is full");
  await expect.poll(() => linesOf(gateway, "log")).toEqual(["ran"]);

  gateway.configure({ agents: { main: { mode: "yolo", model: "haiku" } } });
  await expect.poll(async () => (await health(gateway)).agents[0].model).toBe("haiku");
  writeFileSync(join(gateway.workspace(), "go"), "");
  await sees(chat, "TOOL SAID: survived");
  await expect.poll(() => prompts(gateway).slice(1)).toEqual(["b1", "a2", "a3"]);
});

test("a turn that waits for approval gives up its slot, and one answer can cover its task but not the next", async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const { gateway, chat } = await startTelegramGateway({
    providers: { stub: { baseUrl: `${stub.url}/v1` } },
    agents: { main: { runtime: "api", provider: "stub", model: "stub" } },
    limits: { concurrentTurns: 1, queueDepth: 1 },
  });
  chat.say("RUN[[sh -c 'echo 1 >> log']] THEN RUN[[sh -c 'echo 2 >> log']]");
  await cardIn(chat);
  await exchange(chat, "RUN[[sh -c 'echo 3 >> log']]", "Queued");
  // The queue is full, but this turn has no need of it.
  expect((await gateway.execute("SAY[[meanwhile]]")).response).toBe("meanwhile");

  chat.press("Allow for this task");
  await expect.poll(async () => (await cardIn(chat)).text).toContain("echo 3");
  expect(linesOf(gateway, "log")).toEqual(["1", "2"]);
});
