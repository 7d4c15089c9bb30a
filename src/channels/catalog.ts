import type { Account } from "../config/accounts.ts";
import type { Channel, ChannelHost } from "../core/channel.ts";

/** What each platform's folder exports from its `index.ts`. */
interface Adapter {
  createChannel(settings: never, host: ChannelHost): Channel;
}

/** An adapter is loaded only when one of its accounts is configured. */
export const catalog: Record<Account["channel"], () => Promise<Adapter>> = {
  telegram: () => import("./telegram/index.ts"),
  discord: () => import("./discord/index.ts"),
  slack: () => import("./slack/index.ts"),
  gitlab: () => import("./gitlab/index.ts"),
  webex: () => import("./webex/index.ts"),
  whatsapp: () => import("./whatsapp/index.ts"),
};
