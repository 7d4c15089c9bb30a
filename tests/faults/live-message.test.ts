import { expect, test } from "vitest";
import { MEMBER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { exchange, sees, YOLO } from "./support.ts";

test("one live message shows the work: a short turn ends in it, and a long one in a new message", async () => {
  const { bot, chat } = await startTelegramGateway(YOLO);
  await exchange(chat, "RUN[[sleep 20; echo woke]]", "⚙️ Bash sleep 20");
  const [live] = chat.messages();
  expect(live.quiet).toBe(true);

  const other = bot.privateChat(MEMBER);
  const answer = Array.from({ length: 40 }, (_, index) => `word${index}`).join(" ");
  const callsThere = (method) => bot.callsTo(method).filter(({ params }) => Number(params.chat_id) === other.id);
  other.say(`SLOW[[100]] SAY[[${answer}]]`);
  await expect.poll(() => other.texts()).toEqual([answer]);
  const updates = [...callsThere("sendMessage"), ...callsThere("editMessageText")].slice(0, -1);
  expect(updates.length).toBeGreaterThan(1);
  expect(updates.every(({ params }) => answer.startsWith(params.text))).toBe(true);
  expect(updates.length).toBeLessThanOrEqual(2 + (updates.at(-1).atMs - updates[0].atMs) / 1000);
  expect(callsThere("sendMessage")).toHaveLength(1);
  expect(callsThere("sendChatAction")).not.toEqual([]);
  expect(callsThere("setMessageReaction")).toHaveLength(1);

  // The live message goes even if the first try to remove it is throttled.
  bot.failNext("deleteMessage", { status: 429, retryAfter: 1 });
  await sees(chat, "TOOL SAID: woke");
  await expect.poll(() => chat.messages()).toMatchObject([{ text: "TOOL SAID: woke", quiet: false }]);
  expect(chat.messages()[0].id).not.toBe(live.id);
});
