import { z } from "zod";
import { accountsOf, channelKeys, secret, webUrl } from "./common.ts";

export const slackSchema = z.strictObject({
  ...channelKeys,
  apiUrl: webUrl.default("https://slack.com/api").describe("The Web API, which names the socket's address."),
  accounts: accountsOf({
    token: secret("The bot's OAuth token, which starts with `xoxb-`."),
    appToken: secret("The app-level token for Socket Mode, which starts with `xapp-`."),
  }),
});

export interface SlackSettings {
  apiUrl: string;
  token: string;
  appToken: string;
}
