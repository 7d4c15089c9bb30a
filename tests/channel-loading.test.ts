import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startTelegramGateway } from "./support/telegram-gateway.ts";

const ADAPTERS = /#region src\/channels\/(\w+)\/index\.ts/g;
const LIBRARIES = /#region \S*node_modules\/(grammy|@discordjs|@slack|amqplib|baileys)\//g;

test("only a configured channel's adapter and library are loaded", async () => {
  const { gateway, bot } = await startTelegramGateway({}, { NODE_DEBUG: "module" });
  await expect.poll(() => bot.polling).toBe(true);
  await gateway.stop();
  const loaded = new Set(gateway.output.match(/(?<=: load ")[^"]+\.js(?=")/g));
  const code = [...loaded].map((path) => readFileSync(path, "utf8")).join("\n");
  const found = (pattern) => [...new Set(Array.from(code.matchAll(pattern), ([, name]) => name))];
  expect(found(ADAPTERS)).toEqual(["telegram"]);
  expect(found(LIBRARIES)).toEqual(["grammy"]);
});
