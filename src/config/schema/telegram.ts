import { z } from "zod";
import { accountsOf, channelKeys, secret, webUrl } from "./common.ts";

export const telegramSchema = z.strictObject({
  ...channelKeys,
  apiUrl: webUrl.default("https://api.telegram.org").describe("The Bot API server."),
  accounts: accountsOf({ token: secret("The bot's token from @BotFather.") }),
});

export interface TelegramSettings {
  apiUrl: string;
  token: string;
}
