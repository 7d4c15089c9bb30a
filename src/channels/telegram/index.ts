import { Api } from "grammy";
import type { TelegramSettings } from "../../config/schema/telegram.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import { plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { type SizeLimit, splitMarkdown } from "../markdown/split.ts";
import { downloadFile } from "./media.ts";
import { type PollTiming, Receiver } from "./receiver.ts";
import { MAX_FILE_BYTES, Sender } from "./sender.ts";

/** Plain text is never shorter than what the HTML shows, so a piece also fits when it is resent plain. */
const MESSAGE_LIMIT: SizeLimit = {
  max: 4096,
  measure: (markdown) => renderMarkdown(markdown, plainText).length,
};
const CALL_TIMEOUT_SECONDS = 30;
const UPLOAD_TIMEOUT_SECONDS = 300;

export function createChannel(settings: TelegramSettings, host: ChannelHost, timing?: PollTiming): Channel {
  const apiUrl = settings.apiUrl.replace(/\/+$/, "");
  const token = settings.token.trim();
  const api = new Api(token, { apiRoot: apiUrl, timeoutSeconds: CALL_TIMEOUT_SECONDS });
  const uploads = new Api(token, { apiRoot: apiUrl, timeoutSeconds: UPLOAD_TIMEOUT_SECONDS });
  const receiver = new Receiver(api, host, timing);
  const sender = new Sender(api, uploads, host);

  return {
    traits: {
      buttons: true,
      // Telegram allows about one message a second in a chat, and twenty a minute in a group.
      editIntervalMs: { direct: 1000, group: 3500 },
      typingIntervalMs: 4500,
      maxFileBytes: MAX_FILE_BYTES,
    },
    start: () => receiver.start(),
    stop: () => receiver.stop(),
    health: () => receiver.health(),
    split: (markdown) => splitMarkdown(markdown, MESSAGE_LIMIT),
    send: (place, message) => sender.send(place, message),
    sendFile: (place, file) => sender.sendFile(place, file),
    edit: (place, messageId, message) => sender.edit(place, messageId, message),
    remove: (place, messageId) => sender.remove(place, messageId),
    typing: (place) => sender.typing(place),
    markSeen: (place, messageId) => sender.markSeen(place, messageId),
    download: (file) => downloadFile(api, { apiUrl, token }, file),
  };
}
