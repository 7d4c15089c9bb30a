import type { z } from "zod";
import type { channelKeys } from "./schema/common.ts";
import type { Settings } from "./schema/index.ts";

type ChannelName = keyof Settings["channels"];

/** One bot on one platform. */
export interface Account {
  channel: ChannelName;
  id: string;
  agent?: string;
  policy: z.output<typeof channelKeys.policy>;
  /** The channel's keys and the account's own, merged: what its adapter is made from. */
  settings: Record<string, unknown>;
  /** Where it stands in the config. */
  path: string[];
}

interface AccountKeys {
  enabled: boolean;
  agent?: string;
}

type ChannelKeys = AccountKeys & { policy: Account["policy"]; accounts?: Record<string, AccountKeys> };

/** Those that are switched off too. A channel whose schema has no `accounts` is itself one, named `main`. */
export function allAccounts({ channels }: Pick<Settings, "channels">): (Account & AccountKeys)[] {
  return (Object.entries(channels) as [ChannelName, ChannelKeys][]).flatMap(([channel, keys]) => {
    const { enabled, agent, policy, accounts, ...shared } = keys;
    const path = ["channels", channel];
    if (!accounts) return { channel, id: "main", enabled, agent, policy, settings: shared, path };
    return Object.entries(accounts).map(([id, { enabled: isOn, agent: ownAgent, ...own }]) => ({
      channel,
      id,
      enabled: enabled && isOn,
      agent: ownAgent ?? agent,
      policy,
      settings: { ...shared, ...own },
      path: [...path, "accounts", id],
    }));
  });
}

export const listAccounts = (config: Pick<Settings, "channels">): Account[] =>
  allAccounts(config).filter(({ enabled }) => enabled);
