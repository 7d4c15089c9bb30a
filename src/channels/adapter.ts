import type { Channel, ChannelHost } from "../core/channel.ts";

/** What each platform's folder exports from its `index.ts`. */
export interface ChannelModule<Settings> {
  createChannel(settings: Settings, host: ChannelHost): Channel;
}
