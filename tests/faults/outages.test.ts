import { expect, test } from "vitest";
import { MEMBER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { exchange, health, sees } from "./support.ts";

test("a chat hears nothing for as long as Telegram asks, and then gets the whole answer once", async () => {
  const { bot, chat } = await startTelegramGateway();
  await exchange(chat, "SAY[[warm]]", "warm");
  bot.failWhen("sendMessage", ({ text }) => text === "the answer", { status: 429, retryAfter: 8 });
  chat.say("SAY[[the answer]]");
  const refused = () => bot.calls.find(({ status }) => status === 429);
  await expect.poll(refused).toBeDefined();
  await exchange(bot.privateChat(MEMBER), "SAY[[elsewhere]]", "elsewhere");
  chat.say("SLOW[[400]] SAY[[the one after]]");

  await sees(chat, "the one after");
  expect(chat.texts()).toEqual(["warm", "the answer", "the one after"]);
  const later = bot.calls.slice(bot.calls.indexOf(refused()) + 1);
  const next = later.find(({ params }) => Number(params.chat_id) === chat.id && params.text);
  expect(next.atMs - refused().atMs).toBeGreaterThanOrEqual(8000);
  const meanwhile = later.filter(({ atMs }) => atMs > refused().atMs + 500 && atMs < refused().atMs + 8000);
  expect(meanwhile.filter(({ params }) => Number(params.chat_id) === chat.id)).toEqual([]);
});

test("polling that hangs and then fails shows as degraded, recovers unaided and answers the backlog", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  await expect.poll(() => bot.polling).toBe(true);
  await gateway.stop();
  bot.failNext("getUpdates", "hang", { status: 500 });
  chat.say("SAY[[backlog]]");
  await gateway.start();
  await expect.poll(() => health(gateway)).toMatchObject({ status: "degraded", channels: [{ state: "degraded" }] });
  await sees(chat, "backlog");
  expect(await health(gateway)).toMatchObject({ status: "ok", channels: [{ state: "ok" }] });
});
