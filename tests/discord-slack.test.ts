import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { health, sees, waitFor } from "./faults/support.ts";
import * as discord from "./support/fake-discord/index.ts";
import * as slack from "./support/fake-slack/index.ts";
import { prepareGateway } from "./support/gateway.ts";

const offers = (chat, label) => expect.poll(() => chat.shown().flatMap(({ buttons }) => buttons)).toContain(label);

test.each([
  {
    name: "discord",
    start: discord.startFakeDiscord,
    member: discord.MEMBER,
    askStatus: (chat) => chat.command("status"),
  },
  { name: "slack", start: slack.startFakeSlack, member: slack.MEMBER, askStatus: (chat) => chat.say("/status") },
])("$name: pairing, a command, an approval, live progress and downtime", async ({ name, start, member, askStatus }) => {
  const platform = await start();
  onTestFinished(() => platform.server.close());
  const { apiUrl, ...main } = platform.settings;
  const gateway = await prepareGateway({ channels: { [name]: { apiUrl, accounts: { main } } } }).start();
  await expect.poll(async () => (await health(gateway)).channels).toMatchObject([{ state: "ok", handle: "@coder" }]);

  const chat = platform.direct();
  chat.say((await health(gateway)).owner_code);
  await sees(chat, "you are the owner");
  const stranger = platform.direct(member);
  stranger.say("hello");
  await offers(chat, "Add as member");
  chat.press("Add as member");
  await sees(stranger, "You are paired");

  askStatus(chat);
  await sees(chat, "claude");

  chat.say(`RUN[[touch marker; ${waitFor("go")}; echo pelican]]`);
  await offers(chat, "Allow once");
  expect(existsSync(join(gateway.workspace(), "marker"))).toBe(false);
  chat.press("Allow once");
  await sees(chat, "Allowed once by");
  await sees(chat, "⚙️");
  writeFileSync(join(gateway.workspace(), "go"), "");
  await sees(chat, "TOOL SAID: pelican");
  await expect.poll(() => chat.texts().join()).not.toContain("⚙️");

  await gateway.kill();
  platform.session = undefined;
  chat.say("SAY[[walrus]]");
  await gateway.start();
  await sees(chat, "walrus");
  expect(gateway.output).not.toContain(main.token);
});
