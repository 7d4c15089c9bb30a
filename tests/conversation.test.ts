import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startTelegramGateway } from "./support/telegram-gateway.ts";

test("a command runs once its button is pressed, and the conversation outlasts a restart", async () => {
  const { gateway, chat } = await startTelegramGateway();
  const marker = join(gateway.workspace(), "marker");

  chat.say("RUN[[touch marker && echo pelican]]");
  await expect.poll(() => chat.texts().join()).toContain("touch marker && echo pelican");
  expect(existsSync(marker)).toBe(false);
  chat.press("Allow once");
  await expect.poll(() => chat.texts().at(-1)).toContain("TOOL SAID: pelican");
  expect(existsSync(marker)).toBe(true);
  expect(chat.texts()[0]).toContain("Allowed once by owner");

  await gateway.stop();
  await gateway.start();
  chat.say("RECALL[[pelican]]");
  await expect.poll(() => chat.texts().at(-1)).toBe("REMEMBERED");
});

test("a conversation begun over HTTP is resumed in a chat", async () => {
  const { gateway, chat } = await startTelegramGateway();
  expect(await gateway.execute("SAY[[walrus]]", "desk")).toMatchObject({
    response: "walrus",
    runtime: "claude",
  });

  chat.say("/resume desk");
  chat.say("RECALL[[walrus]]");
  await expect.poll(() => chat.texts().at(-1)).toBe("REMEMBERED");
  chat.say("/new");
  chat.say("RECALL[[walrus]]");
  await expect.poll(() => chat.texts().at(-1)).toBe("FORGOTTEN");
});
