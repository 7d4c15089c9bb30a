import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MEMBER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { exchange, health, isAlive, linesOf, prompts, sees, waitFor, YOLO } from "./support.ts";

test("an update that is offered again after a crash is run and answered once", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  const update = chat.say("SAY[[once]]");
  // A chat's messages go out in order, so the second shows that the first is recorded as sent.
  await sees(chat, "once");
  await exchange(chat, "/status", "Idle");
  await gateway.kill();
  bot.redeliver(update);
  await gateway.start();
  await exchange(chat, "SAY[[next]]", "next");
  expect(prompts(gateway)).toEqual(["SAY[[once]]", "SAY[[next]]"]);
  expect(chat.texts().filter((text) => text === "once")).toHaveLength(1);
});

test("after a crash, queued messages run in order, the cut turn is reported, and an unsent reply arrives", async () => {
  const { gateway, bot, chat } = await startTelegramGateway(YOLO);
  const other = bot.privateChat(MEMBER);
  bot.failWhen("sendMessage", ({ text }) => text === "unsent", "hang");
  other.say("SAY[[unsent]]");
  chat.say(`RUN[[echo ran >> log; ${waitFor("never")}]]`);
  await sees(chat, "⚙️");
  await expect.poll(() => linesOf(gateway, "log")).toEqual(["ran"]);
  chat.say("SAY[[first]]");
  await exchange(chat, "SAY[[second]]", "Queued (number 2 in line)");
  await expect.poll(() => bot.callsTo("sendMessage").map(({ params }) => params.text)).toContain("unsent");
  await gateway.kill();
  await gateway.start();

  const outcomes = () => chat.texts().filter((text) => !text.startsWith("Queued"));
  await expect.poll(outcomes).toEqual([expect.stringMatching(/^Interrupted.*\/continue/), "first", "second"]);
  await expect.poll(() => other.texts()).toEqual(["unsent"]);
  expect(prompts(gateway).filter((prompt) => /first|second|unsent/.test(prompt))).toHaveLength(3);
  await exchange(chat, "/continue", "ok");
  expect(prompts(gateway).at(-1)).toContain("Continue where you left off");
  expect(linesOf(gateway, "log")).toEqual(["ran"]);
});

test("a crashed gateway's processes are gone before new ones start, and others are left alone", async () => {
  const { gateway, chat } = await startTelegramGateway(YOLO);
  const bystander = spawn("sleep", ["60"], { cwd: gateway.workspace() });
  onTestFinished(() => void bystander.kill());
  chat.say(`RUN[[trap "" TERM HUP; echo $$ > child; ${waitFor("never")}]]`);
  await expect.poll(() => linesOf(gateway, "child")).toHaveLength(1);
  const old = [gateway.claudeLog("prompt")[0].pid, ...linesOf(gateway, "child")];
  await gateway.kill();
  expect(isAlive(old[1])).toBe(true);

  await gateway.start();
  expect(old.filter(isAlive)).toEqual([]);
  await exchange(chat, "SAY[[back]]", "back");
  expect(isAlive(bystander.pid)).toBe(true);
});

test("a graceful stop lets a turn finish, and keeps the queue for the next start", async () => {
  const { gateway, chat } = await startTelegramGateway(YOLO);
  chat.say(`RUN[[echo ran >> log; ${waitFor("go")}; echo finished]]`);
  await exchange(chat, "SAY[[later]]", "Queued");
  await expect.poll(() => linesOf(gateway, "log")).toEqual(["ran"]);
  const stopped = gateway.stop();
  writeFileSync(join(gateway.workspace(), "go"), "");
  await stopped;
  expect(gateway.process.exitCode).toBe(0);
  expect(chat.texts().join("\n")).toContain("TOOL SAID: finished");
  expect(gateway.claudeLog("spawn").filter(({ pid }) => isAlive(pid))).toEqual([]);

  await gateway.start();
  await sees(chat, "later");
  expect(linesOf(gateway, "log")).toEqual(["ran"]);
  expect((await health(gateway)).turns).toEqual({ running: 0, queued: 0 });
});
