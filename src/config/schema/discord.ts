import { z } from "zod";
import { accountsOf, channelKeys, secret, webUrl } from "./common.ts";

export const discordSchema = z.strictObject({
  ...channelKeys,
  apiUrl: webUrl.default("https://discord.com/api").describe("The REST API, which names the socket's address."),
  accounts: accountsOf({ token: secret("The bot's token from the Developer Portal.") }),
});

export interface DiscordSettings {
  apiUrl: string;
  token: string;
}
