import type { WhatsAppSettings } from "../../config/schema/whatsapp.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import { Line, type LineOptions } from "./line.ts";
import { downloadFile } from "./media.ts";
import { createSender } from "./sender.ts";

export function createChannel(settings: WhatsAppSettings, host: ChannelHost, options?: LineOptions): Channel {
  const line = new Line(settings, host, options);
  return {
    ...line.controls,
    ...createSender(line),
    download: async (file) => downloadFile(await line.library(), file),
  };
}
