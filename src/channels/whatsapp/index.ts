import type { WhatsAppSettings } from "../../config/schema/whatsapp.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { type SizeLimit, splitMarkdown } from "../markdown/split.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import { whatsappText } from "./dialect.ts";
import { loadBaileys } from "./library.ts";
import { downloadFile } from "./media.ts";
import { MAX_FILE_BYTES, Sender } from "./sender.ts";

/** WhatsApp takes 65,536 characters. A quarter of that is still many screens, and quick to split at each live edit. */
const MESSAGE_LIMIT: SizeLimit = { max: 16_384, measure: (markdown) => renderMarkdown(markdown, whatsappText).length };

export function createChannel(settings: WhatsAppSettings, host: ChannelHost, options?: ConnectionOptions): Channel {
  const connection = new Connection(settings, host, options);
  const sender = new Sender(connection);

  return {
    traits: {
      buttons: false,
      silentToStrangers: true,
      // No rate is published, and an account that acts like a machine can be banned.
      editIntervalMs: { direct: 5000, group: 10_000 },
      typingIntervalMs: 9000,
      maxFileBytes: MAX_FILE_BYTES,
    },
    start: () => connection.start(),
    stop: () => connection.stop(),
    health: () => connection.health,
    split: (markdown) => splitMarkdown(markdown, MESSAGE_LIMIT),
    send: (place, message) => sender.send(place, message),
    sendFile: (place, file) => sender.sendFile(place, file),
    edit: (place, messageId, message) => sender.edit(place, messageId, message),
    remove: (place, messageId) => sender.remove(place, messageId),
    typing: (place) => sender.typing(place),
    markSeen: (place, messageId) => sender.markSeen(place, messageId),
    download: async (file) => downloadFile(connection.library ?? (await loadBaileys(host.homeFolder)), file),
  };
}
