import { WebClient } from "@slack/web-api";
import type { SlackSettings } from "../../config/schema/slack.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import type { Retries } from "../connection.ts";
import { TRANSFER_TIMEOUT_MS } from "../rest.ts";
import { clientOptions } from "./client.ts";
import { downloadFile } from "./media.ts";
import { Receiver } from "./receiver.ts";
import { createSender } from "./sender.ts";

export function createChannel(given: SlackSettings, host: ChannelHost, timing?: Retries): Channel {
  const settings = { apiUrl: given.apiUrl, token: given.token.trim(), appToken: given.appToken.trim() };
  const web = new WebClient(settings.token, clientOptions(settings.apiUrl));
  const uploads = new WebClient(settings.token, clientOptions(settings.apiUrl, TRANSFER_TIMEOUT_MS));
  return {
    ...new Receiver(web, settings, host, timing).controls,
    ...createSender(web, uploads),
    download: (file) => downloadFile(web, settings, file),
  };
}
