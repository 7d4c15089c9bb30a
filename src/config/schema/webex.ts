import { z } from "zod";
import { channelKeys, secret, webUrl } from "./common.ts";

const relay = z.strictObject({
  url: z
    .url({ protocol: /^amqps?$/, error: "write a whole address, starting with amqp:// or amqps://" })
    .refine((url) => !URL.canParse(url) || !new URL(url).password, 'move the password to "password", which is hidden')
    .describe("The broker, such as `amqps://trunkline@mq.example.com/vhost`."),
  password: secret("The password of the user in `url`.").optional(),
  queue: z.string().min(1).default("webex").describe("The durable queue that holds the webhooks."),
});

export const webexSchema = z
  .strictObject({
    ...channelKeys,
    apiUrl: webUrl.default("https://webexapis.com/v1").describe("The Webex API."),
    token: secret("The bot's access token."),
    webhookSecret: secret("What Webex signs webhooks with. Default: derived from the token.").optional(),
    relay: relay.optional().describe("Take webhooks from a RabbitMQ queue."),
  })
  .refine(({ relay, webhookSecret }) => !relay || webhookSecret, {
    path: ["webhookSecret"],
    error: "a relay needs the secret that its webhooks were registered with",
  });

export type WebexSettings = Pick<z.output<typeof webexSchema>, "apiUrl" | "token" | "webhookSecret" | "relay">;
