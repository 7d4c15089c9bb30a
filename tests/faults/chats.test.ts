import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MEMBER, OWNER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { cardIn, exchange, health, prompts, sees, sendFile } from "./support.ts";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

test("overlapping turns keep their text and files to their own topic or private chat", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  const group = bot.group(-100, OWNER);
  const places = { alpha: group.topic(7), beta: group.topic(8), gamma: chat, delta: bot.privateChat(MEMBER) };
  for (const [word, place] of Object.entries(places)) {
    writeFileSync(join(gateway.workspace(), `${word}.txt`), word);
    const mention = place.thread ? "@coder_bot " : "";
    place.say(`${mention}BEFORE[[${`${word} `.repeat(1500)}]] SLOW[[100]] ${sendFile(`${word}.txt`)}`);
  }
  for (const [word, place] of Object.entries(places)) {
    const repeats = () =>
      place
        .texts()
        .join(" ")
        .split(/\s+/)
        .filter((one) => one === word);
    await expect.poll(() => repeats().length).toBe(1500);
    await sees(place, `Sent ${word}.txt`);
    expect(
      new Set(
        place
          .texts()
          .join()
          .match(/alpha|beta|gamma|delta/g),
      ),
    ).toEqual(new Set([word]));
    expect(place.messages().flatMap(({ file }) => file?.content.toString() ?? [])).toEqual([word]);
  }
  expect(group.texts()).toEqual([]);

  bot.failNext("sendDocument", { status: 400, description: "Bad Request: file must be non-empty" });
  await exchange(chat, sendFile("gamma.txt"), "gamma.txt could not be sent");
});

test("a long reply full of markup arrives whole, and a part refused for its markup is resent plain", async () => {
  const { bot, chat } = await startTelegramGateway();
  const code = Array.from({ length: 400 }, (_, index) => `if (a<${index} && b>c) f<T>();`);
  const refusal = { status: 400, description: "Bad Request: can't parse entities" };
  bot.failWhen("sendMessage", ({ text }) => text.includes("&lt;399 "), refusal);
  chat.say(`SAY[[An <open tag and **unmatched\n\n\`\`\`ts\n${code.join("\n")}\n\`\`\`\n\nThe _end]]`);
  await sees(chat, "The _end");
  const lines = chat.texts().join("\n").split("\n").filter(Boolean);
  expect(lines).toEqual(["An <open tag and **unmatched", ...code, "The _end"]);
  expect(chat.messages().map(({ html }) => html !== undefined)).toEqual([true, true, false]);
});

test("an album that arrives in two polls is one turn, with its caption and its photos in order", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  const photos = ["first", "second", "third"].map((mark) => Buffer.concat([PIXEL, Buffer.from(mark)]));
  const upload = (content, caption?) => chat.upload({ kind: "photo", content, caption, album: "a" });
  // The rest is posted as the gateway confirms the first, so that no slowness of this test can split the album.
  const first = upload(photos[0], "SAY[[album]]");
  const getUpdates = bot.getUpdates.bind(bot);
  const rest = photos.slice(1);
  bot.getUpdates = (params, hangUp) => {
    if (params.offset > first.update_id) for (const photo of rest.splice(0)) upload(photo);
    return getUpdates(params, hangUp);
  };

  await sees(chat, "album");
  await exchange(chat, "SAY[[next]]", "next");
  const [album, ...others] = gateway.claudeLog("prompt");
  const images = album.content.filter(({ type }) => type === "image");
  expect(images.map(({ source }) => source.data)).toEqual(photos.map((photo) => photo.toString("base64")));
  expect(others.map(({ prompt }) => prompt)).toEqual(["SAY[[next]]"]);
});

test("strangers get no turn, whatever their name, until they are paired", async () => {
  const { gateway, bot, chat } = await startTelegramGateway({ users: {} });
  await exchange(chat, "RUN[[id]]", "pairing code");
  await exchange(chat, (await health(gateway)).owner_code, "you are the owner");

  const impostor = bot.privateChat({ id: 6666, name: OWNER.name });
  impostor.say("RUN[[id]]");
  impostor.say("RUN[[id]]");
  expect((await cardIn(chat, "Add as member")).text).toContain("telegram:6666");
  await sees(impostor, "pairing code");
  expect(prompts(gateway)).toEqual([]);
  chat.press("Add as member");
  await sees(impostor, "You are paired");
  await exchange(impostor, "SAY[[welcome]]", "welcome");
  expect(prompts(gateway)).toEqual(["SAY[[welcome]]"]);
  expect(impostor.texts()).toHaveLength(3);
});

test("each bot has its own agent, a wrong token stops only its bot, and groups need a mention or a reply", async () => {
  const { gateway, telegram, bot, chat } = await startTelegramGateway({ agents: { main: {}, writer: {} } });
  const second = telegram.addBot("writer_bot");
  const accounts = {
    main: { token: bot.token },
    second: { token: second.token, agent: "writer" },
    wrong: { token: "123:dummy-wrong" },
  };
  gateway.configure({ channels: { telegram: { apiUrl: telegram.url, accounts } } });
  await exchange(second.privateChat(OWNER), "/status", "Agent writer");
  await exchange(chat, "/status", "Agent main");
  await expect.poll(async () => (await health(gateway)).problems.join()).toContain("@BotFather");
  expect(gateway.output).not.toContain("dummy-wrong");

  const group = bot.group(-100, MEMBER);
  group.say("SAY[[unasked]]");
  const { message } = group.say("@coder_bot SLOW[[400]] SAY[[one two three four]]");
  await sees(group, "four");
  expect(group.messages()).toMatchObject([{ text: "one two three four", edits: 0, replyTo: message.message_id }]);
  group.say("SAY[[replied]]", { replyTo: group.messages()[0].id });
  await sees(group, "replied");
  expect(prompts(gateway)).toHaveLength(2);
});
