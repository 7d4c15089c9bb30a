import type { WebexSettings } from "../../config/schema/webex.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import { WebexApi } from "./api.ts";
import { downloadFile } from "./files.ts";
import { Receiver, type Timing } from "./receiver.ts";
import { Relay } from "./relay.ts";
import { createSender } from "./sender.ts";

export function createChannel(settings: WebexSettings, host: ChannelHost, timing?: Timing): Channel {
  const api = new WebexApi(settings);
  const receiver = new Receiver(api, settings, host, timing);
  const relay = settings.relay && new Relay(settings.relay, receiver);
  const connections = [receiver.controls, relay?.controls ?? []].flat();

  return {
    // A press comes only as a webhook.
    ...createSender(api, () => receiver.isPushedTo),
    start() {
      for (const connection of connections) connection.start();
    },
    async stop() {
      await Promise.all(connections.map((connection) => connection.stop()));
    },
    health() {
      const own = receiver.health();
      const relayed = relay?.health() ?? own;
      return own.state === "failed" || relayed.state === "ok" ? own : { ...relayed, handle: own.handle };
    },
    download: (file) => downloadFile(api, file),
    acceptWebhook: ({ headers, body }) => receiver.accept(body, headers.get("x-spark-signature") ?? ""),
  };
}
