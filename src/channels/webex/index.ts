import type { WebexSettings } from "../../config/schema/webex.ts";
import type { Channel, ChannelHealth, ChannelHost } from "../../core/channel.ts";
import { type SizeLimit, splitMarkdown } from "../markdown/split.ts";
import { WebexApi } from "./api.ts";
import { renderForWebex } from "./dialect.ts";
import { downloadFile } from "./files.ts";
import { Receiver, type Timing } from "./receiver.ts";
import { Relay } from "./relay.ts";
import { MAX_FILE_BYTES, Sender } from "./sender.ts";

const MESSAGE_LIMIT: SizeLimit = { max: 7439, measure: (markdown) => Buffer.byteLength(renderForWebex(markdown)) };

export function createChannel(settings: WebexSettings, host: ChannelHost, timing?: Timing): Channel {
  const api = new WebexApi(settings.apiUrl, settings.token);
  const sender = new Sender(api);
  const receiver = new Receiver(settings, host, timing);
  const relay = settings.relay && new Relay(settings.relay, (...event) => receiver.accept(...event), host.log);

  function health(): ChannelHealth {
    const own = receiver.health();
    if (own.state === "failed" || !relay || relay.isConsuming) return own;
    return { ...own, state: relay.problem ? "degraded" : "connecting", problem: relay.problem };
  }

  return {
    traits: {
      // A press comes only as a webhook.
      get buttons() {
        return receiver.isPushedTo;
      },
      maxEdits: 10,
      editIntervalMs: { direct: 5000, group: 10_000 },
      typingIntervalMs: 60_000,
      maxFileBytes: MAX_FILE_BYTES,
    },
    start() {
      void receiver.run();
      void relay?.run();
    },
    stop() {
      relay?.stop();
      return receiver.stop();
    },
    health,
    split: (markdown) => splitMarkdown(markdown, MESSAGE_LIMIT),
    send: (place, message) => sender.send(place, message),
    sendFile: (place, file) => sender.sendFile(place, file),
    edit: (place, messageId, message) => sender.edit(place, messageId, message),
    remove: (_place, messageId) => sender.remove(messageId),
    download: (file) => downloadFile(api, file),
    acceptWebhook: ({ headers, body }) => receiver.accept(body, headers.get("x-spark-signature") ?? ""),
  };
}
