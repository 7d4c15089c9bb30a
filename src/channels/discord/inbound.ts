// Turns Discord's messages into the gateway's.
import { type APIChannel, type APIMessage, type APIUser, ChannelType, MessageType } from "@discordjs/core";
import type { InboundMessage } from "../../core/channel.ts";
import { asForwarded } from "../inbound.ts";
import { filesOf } from "./media.ts";

export interface Self {
  id: string;
  /** Discord gives a bot a role of its own name in each server, and people pick that as often as the bot. */
  roleIds: Set<string>;
}

type Where = Pick<InboundMessage, "place" | "group">;

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
const MENTION = /<@[!&]?(\d+)>([,:]? ?)/g;

/** A private chat goes by its user's id, so that it has one address whoever writes first. */
export function whereIs(channel: Partial<APIChannel> & Pick<APIChannel, "id" | "type">, userId: string): Where {
  if (channel.type === ChannelType.DM) return { place: { chat: userId } };
  const parent = THREADS.includes(channel.type) && "parent_id" in channel && channel.parent_id;
  const place = parent ? { chat: parent, thread: channel.id } : { chat: channel.id };
  return { place, group: { title: `#${channel.name ?? channel.id}` } };
}

export function personOf(user: APIUser): InboundMessage["sender"] {
  return { id: user.id, name: user.global_name ?? user.username, isBot: user.bot || undefined };
}

export function quoteOf(message: APIMessage): InboundMessage["quoted"] {
  const text = message.content || message.attachments.map(({ filename }) => `[${filename}]`).join(" ");
  return { messageId: message.id, author: personOf(message.author).name, text };
}

export function namesOthers({ mentions, referenced_message: original, author }: APIMessage, self: Self): boolean {
  const named = original ? [...mentions, original.author] : mentions;
  return named.some(({ id }) => id !== self.id && id !== author.id);
}

/** Undefined for our own messages, and for notices such as a pin or a new thread. */
export function toInbound(message: APIMessage, channel: APIChannel, self: Self): InboundMessage | undefined {
  const { id, author, referenced_message: original } = message;
  if (author.id === self.id || ![MessageType.Default, MessageType.Reply].includes(message.type)) return undefined;
  const where = whereIs(channel, author.id);
  const common = { ...where, dedupeKey: id, messageId: id, sender: personOf(author), files: filesOf(message) };

  const forwarded = message.message_snapshots?.[0]?.message;
  if (forwarded) return { ...common, addressed: !where.group, ...asForwarded(id, forwarded.content) };
  const written = message.content || (message.sticker_items ?? []).map(({ name }) => `[Sticker: ${name}]`).join(" ");
  if (!written && !common.files) return undefined;
  const isUs = (mentioned: string) => mentioned === self.id || self.roleIds.has(mentioned);
  const text = written.replace(MENTION, (mention, mentioned: string, separator: string) => {
    const user = message.mentions.find((candidate) => candidate.id === mentioned);
    if (isUs(mentioned)) return "";
    return user ? `@${user.username}${separator}` : mention;
  });
  const named = [...message.mentions.map((user) => user.id), ...message.mention_roles, original?.author.id ?? ""];
  return {
    ...common,
    addressed: !where.group || named.some(isUs),
    text: text.trim(),
    quoted: original ? quoteOf(original) : undefined,
  };
}
