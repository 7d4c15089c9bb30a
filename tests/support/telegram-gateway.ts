import { onTestFinished } from "vitest";
import { startFakeTelegram } from "./fake-telegram/index.ts";
import { prepareGateway } from "./gateway.ts";

export const OWNER = { id: 1001, name: "Owner" };
export const MEMBER = { id: 1002, name: "Member" };
export const GUEST = { id: 1003, name: "Guest" };

export const USERS = {
  owner: { role: "owner", ids: ["telegram:1001"] },
  member: { role: "member", ids: ["telegram:1002"] },
  guest: { role: "guest", ids: ["telegram:1003"] },
};

/** The built program with one bot on a fake Telegram and three listed users. `chat` is the owner's private one. */
export async function startTelegramGateway(config = {}, env = {}) {
  const telegram = await startFakeTelegram();
  onTestFinished(() => telegram.close());
  const bot = telegram.addBot();
  const channels = { telegram: { apiUrl: telegram.url, accounts: { main: { token: bot.token } } } };
  const gateway = await prepareGateway({ users: USERS, channels, ...config }, env).start();
  return { gateway, telegram, bot, chat: bot.privateChat(OWNER) };
}
