import type { Account } from "../config/accounts.ts";
import type { ChannelModule } from "./adapter.ts";

/** An adapter is loaded only when one of its accounts is configured. */
export const catalog: Record<Account["channel"], () => Promise<ChannelModule<never>>> = {
  telegram: () => import("./telegram/index.ts"),
  discord: () => import("./discord/index.ts"),
  slack: () => import("./slack/index.ts"),
  gitlab: () => import("./gitlab/index.ts"),
  webex: () => import("./webex/index.ts"),
  whatsapp: () => import("./whatsapp/index.ts"),
};
