import { WebClient } from "@slack/web-api";
import type { SlackSettings } from "../../config/schema/slack.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import type { RetryTiming } from "../connection.ts";
import { clientOptions } from "./client.ts";
import { downloadFile } from "./media.ts";
import { Receiver } from "./receiver.ts";
import { MAX_FILE_BYTES, Sender, split } from "./sender.ts";

const UPLOAD_TIMEOUT_MS = 300_000;

export function createChannel(given: SlackSettings, host: ChannelHost, timing?: RetryTiming): Channel {
  const settings = { apiUrl: given.apiUrl, token: given.token.trim(), appToken: given.appToken.trim() };
  const web = new WebClient(settings.token, clientOptions(settings.apiUrl));
  const uploads = new WebClient(settings.token, clientOptions(settings.apiUrl, UPLOAD_TIMEOUT_MS));
  const receiver = new Receiver(web, settings, host, timing);
  const sender = new Sender(web, uploads);

  return {
    traits: {
      buttons: true,
      // Slack allows about fifty edits a minute in the whole workspace.
      editIntervalMs: { direct: 2000, group: 3000 },
      // A bot cannot show that it is typing.
      typingIntervalMs: Number.POSITIVE_INFINITY,
      maxFileBytes: MAX_FILE_BYTES,
      promptNote: "Slack keeps a message that starts with a slash, so people send a command with a space before it.",
    },
    start: () => receiver.connection.start(),
    stop: () => receiver.connection.stop(),
    health: () => receiver.health(),
    split,
    send: (place, message) => sender.send(place, message),
    sendFile: (place, file) => sender.sendFile(place, file),
    edit: (place, messageId, message) => sender.edit(place, messageId, message),
    remove: (place, messageId) => sender.remove(place, messageId),
    markSeen: (place, messageId) => sender.markSeen(place, messageId),
    download: (file) => downloadFile(web, settings, file),
  };
}
