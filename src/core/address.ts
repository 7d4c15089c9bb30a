/** One chat, or one thread of it, as its platform names it. */
export interface Place {
  chat: string;
  /** One that begins with `~` only says where replies go: it shares the conversation of its chat. */
  thread?: string;
}

/** A place, and the bot account through which we reach it. */
export interface Address extends Place {
  channel: string;
  account: string;
}

/** How people write one: `telegram:1001`, or in full `telegram@main:-100200#7`. */
export const ADDRESS_PATTERN = /^([a-z]+)(?:@([\w-]+))?:([^#\s]+)(?:#(\S+))?$/;

export function formatAddress({ channel, account, chat, thread }: Address): string {
  return `${channel}@${account}:${chat}${thread ? `#${thread}` : ""}`;
}

/** The same for all addresses that share one conversation. */
export function conversationKey(address: Address): string {
  return formatAddress(address.thread?.startsWith("~") ? { ...address, thread: undefined } : address);
}

/** The account is empty where the text leaves it out. */
export function parseAddress(text: string): Address {
  const [, channel, account = "", chat, thread] = ADDRESS_PATTERN.exec(text) ?? [];
  if (!channel || !chat) throw new Error(`"${text}" is not an address such as telegram:1001`);
  return { channel, account, chat, thread };
}
