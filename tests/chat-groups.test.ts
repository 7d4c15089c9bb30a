import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startFakeTelegram } from "./support/fake-telegram/index.ts";
import { startGateway } from "./support/gateway.ts";
import { MEMBER, OWNER, startTelegramGateway, USERS } from "./support/telegram-gateway.ts";

const lastTold = (gateway) => JSON.stringify(gateway.claudeLog("prompt").at(-1).content);

async function startTwoBots() {
  const telegram = await startFakeTelegram();
  onTestFinished(() => telegram.close());
  const bots = [telegram.addBot("coder_bot"), telegram.addBot("review_bot")];
  const accounts = { a: { token: bots[0].token }, b: { token: bots[1].token, agent: "reviewer" } };
  const gateway = await startGateway({
    users: USERS,
    agents: {
      coder: {},
      reviewer: { mentions: ["@reviewer"] },
      writer: { mentions: ["writer"], chats: ["telegram:-5#7"] },
    },
    channels: { telegram: { apiUrl: telegram.url, accounts } },
  });
  await expect.poll(() => bots.every((bot) => bot.callsTo("getUpdates").length > 0)).toBe(true);
  const [coder, reviewer] = bots.map((bot) => bot.group(-5, OWNER));
  return { gateway, bots, coder, reviewer };
}

it("shows an agent what it has not seen, binds topics, and routes mentions between bots", async () => {
  const { gateway, bots, coder, reviewer } = await startTwoBots();
  for (let line = 1; line <= 35; line++) coder.say(`line ${line}.`);
  coder.say("@coder_bot SAY[[one]]");
  await expect.poll(() => coder.texts()).toEqual(["one"]);
  expect(lastTold(gateway).match(/line \d+/g)).toEqual(Array.from({ length: 30 }, (_, index) => `line ${index + 6}`));
  coder.say("news");
  coder.say("@coder_bot SAY[[two]]");
  await expect.poll(() => coder.texts()).toContain("two");
  expect(lastTold(gateway)).toMatch(/<data[^>]+>\\n\\"Owner\\": news\\n<\/data>/);

  coder.say("@coder_bot SAY[[ask @review_bot]]");
  await expect.poll(() => reviewer.texts()).toHaveLength(1);
  for (const heardBy of [coder, reviewer]) heardBy.say("@reviewer SAY[[once]]");
  reviewer.say("@review_bot SAY[[after]]");
  await expect.poll(() => reviewer.texts()).toContain("after");
  expect(reviewer.texts().filter((text) => text === "once")).toHaveLength(1);
  expect(gateway.claudeLog("prompt")).toHaveLength(6);

  const before = reviewer.texts().length;
  coder.say("@coder_bot SAY[[@reviewer and @writer]]");
  await expect.poll(() => coder.texts().at(-1)).toMatch(/— writer$/);
  await expect.poll(() => reviewer.texts()).toHaveLength(before + 1);
  expect(gateway.claudeLog("prompt")).toHaveLength(9);

  coder.as(MEMBER).say("@coder_bot SAY[[ask @review_bot]]");
  await expect.poll(() => coder.texts().at(-1)).toContain("reviewer was not called");
  coder.say("@writer SAY[[visiting]]");
  await expect.poll(() => coder.texts().at(-1)).toBe("visiting\n\n— writer");
  coder.topic(7).say("@coder_bot SAY[[topic]]");
  await expect.poll(() => coder.topic(7).texts()).toEqual(["topic"]);
  expect(gateway.claudeLog("prompt").at(-1).systemPrompt).toContain("You are writer");

  // The reviewer's own bot is not in this group.
  const without = bots[0].group(-6, OWNER);
  without.say("@reviewer SAY[[from outside]]");
  await expect.poll(() => without.texts()).toEqual(["from outside\n\n— reviewer"]);
  writeFileSync(join(gateway.workspace("reviewer"), "review.txt"), "fine");
  writeFileSync(join(gateway.workspace("coder"), "next"), "@reviewer RUN[[sh -c 'touch approved']]");
  without.say("@reviewer SAY[[[the review](review.txt) follows]]");
  await expect.poll(() => without.messages().flatMap(({ file }) => file?.name ?? [])).toEqual(["review.txt"]);
  without.say("@coder_bot RUN[[cat next]]");
  await expect.poll(() => without.messages().at(-1).buttons).not.toEqual([]);
  without.say("/approve");
  await expect.poll(() => existsSync(join(gateway.workspace("reviewer"), "approved"))).toBe(true);
});

it("caps an outside bot, still serves people, and keeps a private conversation out of the group", async () => {
  const users = { ...USERS, peer: { role: "member", ids: ["telegram:9"] } };
  const { gateway, bot, chat } = await startTelegramGateway({ users, agents: { main: { mentions: ["@main"] } } });
  const group = bot.group(-5, OWNER);
  const peer = group.as({ id: 9, name: "Peer", isBot: true });
  for (let round = 0; round < 9; round++) peer.say("@main SAY[[pong]]");
  group.say("@main SAY[[human]]");
  await expect.poll(() => group.texts()).toContain("human");
  expect(group.texts().filter((text) => text === "pong")).toHaveLength(5);

  // Neither a failed turn's notice nor a new thread starts the count again.
  const before = gateway.claudeLog("prompt").length;
  const topics = [1, 2, 3, 4, 5, 6].map((thread) => peer.topic(thread));
  for (const topic of topics.slice(0, 5)) {
    topic.say("@main FAIL[[400]]");
    await expect.poll(() => topic.texts()).not.toEqual([]);
  }
  topics[5].say("@main SAY[[sixth]]");
  topics[5].as(OWNER).say("@main SAY[[served]]");
  await expect.poll(() => topics[5].texts()).toEqual(["served"]);
  expect(gateway.claudeLog("prompt")).toHaveLength(before + 6);

  await gateway.execute("SAY[[private]]", "begun-on-the-web");
  group.say(`/resume@${bot.user.username} begun-on-the-web`);
  await expect.poll(() => group.texts().at(-1)).toContain("no such conversation here");
  chat.say("/resume begun-on-the-web");
  await expect.poll(() => chat.texts().at(-1)).toContain("Resumed");
});

it("ends a chain of agents three deep, and gives none more rights than its caller", async () => {
  const agents = { a: { mode: "ask" } };
  for (const id of ["b", "c", "d", "e"]) agents[id] = { mode: "yolo", mentions: [id] };
  const { gateway, chat } = await startTelegramGateway({ agents, defaultAgent: "a" });
  // Each agent reads its orders from the reply of the one before it.
  writeFileSync(join(gateway.workspace("a"), "next"), "@b RUN[[cat next]]");
  writeFileSync(join(gateway.workspace("b"), "next"), "@c RUN[[cat next]]");
  writeFileSync(join(gateway.workspace("c"), "next"), "@d RUN[[cat next]]");
  writeFileSync(join(gateway.workspace("d"), "next"), "@e RUN[[cat next]]");
  chat.say("RUN[[cat next]]");
  await expect.poll(() => chat.texts().at(-1)).toContain("e was not called. The exchange has reached its limit.");
  expect(gateway.claudeLog("prompt")).toHaveLength(4);

  writeFileSync(join(gateway.workspace("a"), "next"), "@b RUN[[sh -c 'touch widened']]");
  chat.say("RUN[[cat next]]");
  await expect
    .poll(() =>
      chat
        .messages()
        .at(-1)
        .buttons.map(({ label }) => label),
    )
    .toContain("Allow once");
  expect(chat.texts().at(-1)).toContain("touch widened");
});
