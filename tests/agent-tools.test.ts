import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cardIn, exchange, health, isAlive, linesOf, sees } from "./faults/support.ts";
import { GUEST, MEMBER, OWNER, startTelegramGateway } from "./support/telegram-gateway.ts";

/** Brackets are escaped, so that a directive inside the input is the delegate's and not the caller's. */
function call(tool, input) {
  const json = JSON.stringify(input).replaceAll("[[", "\\u005b[").replaceAll("]]", "]\\u005d");
  return `CALL[[${tool} ${json}]]`;
}
const delegate = (agent, task) => call("delegate", { agent, task });

test("messages sent mid-turn reach only their own chat, or one that the agent may write to", async () => {
  const { bot, chat } = await startTelegramGateway({ agents: { main: { deliver: "telegram:-100" } } });
  const [member, guest, group] = [bot.privateChat(MEMBER), bot.privateChat(GUEST), bot.group(-100, OWNER)];
  chat.say(`BEFORE[[one two three]] SLOW[[100]] ${call("send_message", { text: "alpha" })}`);
  member.say(`BEFORE[[one two three]] SLOW[[100]] ${call("send_message", { text: "beta" })}`);
  await Promise.all([sees(chat, "Sent."), sees(member, "Sent.")]);
  const words = (place) => place.texts().filter((text) => /alpha|beta/.test(text));
  expect([words(chat), words(member)]).toEqual([["alpha"], ["beta"]]);

  await exchange(member, call("send_message", { text: "psst", to: "owner" }), "may not write to");
  await exchange(guest, call("send_message", { text: "psst", to: "telegram:-100" }), "only to its own chat");
  await exchange(chat, call("send_message", { text: "psst", to: "telegram:4444" }), "may not write to");
  await exchange(member, call("send_message", { text: "pelican", to: "telegram:-100" }), "Sent.");
  await exchange(group, "@coder_bot RECALL[[pelican]]", "REMEMBERED");

  chat.say(call("send_message", { text: "heron", to: "member" }));
  expect((await cardIn(chat)).text).toContain("telegram@main:1002");
  expect(member.texts()).not.toContain("heron");
  chat.press("Allow once");
  await sees(member, "heron");
  await exchange(member, "RECALL[[heron]]", "REMEMBERED");

  await exchange(chat, call("search_history", { words: "alpha" }), "assistant: alpha");
  await exchange(member, call("search_history", { words: "alpha" }), "Nothing was found");
  await exchange(group, `@coder_bot ${call("search_history", { words: "alpha" })}`, "Nothing was found");
  await exchange(chat, call("ask_user", { question: "Which bird?" }), "Which bird?");
  await exchange(chat, "a stork", "TOOL SAID: a stork");
});

test("a delegate has its originator's rights and chat, takes its slot, and stops with it", async () => {
  const { gateway, bot, chat } = await startTelegramGateway({
    agents: { main: {}, writer: { mode: "yolo" }, reader: { mode: "yolo", allowedTools: ["Read"] } },
    limits: { concurrentTurns: 1 },
  });
  await exchange(chat, delegate("Writer", "SAY[[drafted]]"), "drafted");
  await exchange(chat, delegate("writer", delegate("main", "again")), "main is already working on this");
  await exchange(bot.privateChat(MEMBER), delegate("writer", "hi"), 'There is no agent "writer" for this sender');

  chat.say(delegate("writer", "RUN[[echo $$ > ../main/pids; sleep 60]]"));
  expect((await cardIn(chat)).text).toContain("writer asks");
  chat.say("yes");
  await expect.poll(() => linesOf(gateway, "pids")).toHaveLength(1);
  await exchange(chat, "/cancel", "Cancelled.");
  expect(linesOf(gateway, "pids").map(isAlive)).toEqual([false]);
  expect((await health(gateway)).turns).toEqual({ running: 0, queued: 0 });

  writeFileSync(join(gateway.workspace("reader"), "note.txt"), "pelican");
  await exchange(chat, "/agent reader", "reader");
  await exchange(chat, call("Read", { file_path: "note.txt" }), "TOOL SAID: pelican");
  await exchange(chat, "RUN[[touch marker]]", "allowedTools");
  await exchange(chat, delegate("writer", "RUN[[touch ../reader/marker]]"), "allowedTools");
  expect(existsSync(join(gateway.workspace("reader"), "marker"))).toBe(false);
});

test("a task is handed on three times, and no more", async () => {
  const { gateway } = await startTelegramGateway({ agents: { main: {}, b: {}, c: {}, d: {}, e: {} } });
  const through = (agents) => agents.reduceRight((task, agent) => delegate(agent, task), "SAY[[arrived]]");
  expect((await gateway.execute(through(["b", "c", "d"]))).response).toContain("arrived");
  expect((await gateway.execute(through(["b", "c", "d", "e"]))).response).toContain("at most 3 times");
});
