import { API } from "@discordjs/core";
import type { DiscordSettings } from "../../config/schema/discord.ts";
import type { Channel, ChannelHost } from "../../core/channel.ts";
import { waitMsOf } from "./failures.ts";
import { downloadFile } from "./media.ts";
import { Receiver, type SocketTiming } from "./receiver.ts";
import { RestClient } from "./rest-client.ts";
import { createSender } from "./sender.ts";

/** Long enough for the largest upload. */
const CALL_TIMEOUT_MS = 60_000;
/** The library sits out a short limit. A longer one goes to the outbox, which holds back only that chat. */
const MAX_QUEUE_MS = 5000;

export function createChannel(settings: DiscordSettings, host: ChannelHost, timing?: SocketTiming): Channel {
  const token = settings.token.trim().replace(/^Bot /i, "");
  const rest = new RestClient({
    api: settings.apiUrl.replace(/(\/v10)?\/*$/, ""),
    timeout: CALL_TIMEOUT_MS,
    retries: 0,
    offset: 0,
    rejectOnRateLimit: (limit) => waitMsOf(limit) > MAX_QUEUE_MS,
  });
  const api = new API(rest.setToken(token));
  const { controls } = new Receiver(api, token, host, timing);
  return {
    ...controls,
    ...createSender(api),
    download: (file) => downloadFile(api, file),
    stop() {
      rest.clearHashSweeper();
      rest.clearHandlerSweeper();
      return controls.stop();
    },
  };
}
