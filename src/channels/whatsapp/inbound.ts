// Turns WhatsApp's messages into the gateway's, and leaves out the chats that are not the gateway's to read.
import type { proto, WAMessage } from "baileys";
import type { WhatsAppSettings } from "../../config/schema/whatsapp.ts";
import type { ChannelHost, InboundMessage } from "../../core/channel.ts";
import { asForwarded } from "../inbound.ts";
import { idOf, isGroup, isLinkedId, isOurs, isPhone } from "./ids.ts";
import { filesOf } from "./media.ts";

interface Listener {
  settings: WhatsAppSettings;
  host: ChannelHost;
  /** The account's phone number, then its linked id. */
  ownIds: string[];
  unwrap(content: WAMessage["message"]): proto.IMessage | undefined;
  phoneOf(linkedId: string): string | null;
  titleOf(group: string): string;
}

function bodyOf(content: proto.IMessage) {
  const captioned = content.imageMessage ?? content.videoMessage ?? content.documentMessage;
  const { extendedTextMessage: extended, audioMessage: audio } = content;
  return {
    text: content.conversation || extended?.text || captioned?.caption || "",
    context: (extended ?? captioned ?? audio)?.contextInfo ?? {},
  };
}

/** A linked id's digits are no phone number. Only WhatsApp's own word ties the two together. */
function idsOfSender({ key }: WAMessage, { ownIds, phoneOf }: Listener): string[] {
  if (key.fromMe) return ownIds;
  const jids = isGroup(key.remoteJid ?? "") ? [key.participant, key.participantAlt] : [key.remoteJid, key.remoteJidAlt];
  const ids = jids.map((jid) => idOf(jid ?? ""));
  const linkedId = ids.find(isLinkedId);
  const phone = ids.find(isPhone) ?? (linkedId && idOf(phoneOf(linkedId) ?? ""));
  return [phone, linkedId].filter((id): id is string => Boolean(id));
}

function isAddressedInGroup(text: string, context: proto.IContextInfo, { ownIds, host }: Listener): boolean {
  const command = /^\/(\w+)/.exec(text)?.[1]?.toLowerCase();
  return (
    (context.mentionedJid ?? []).some((jid) => ownIds.includes(idOf(jid))) ||
    isOurs(context.stanzaId ?? "") ||
    host.commands().some(({ name }) => name === command)
  );
}

function withoutMention(text: string, { ownIds }: Listener): string {
  const numbers = ownIds.map((id) => id.replace(/\D/g, "")).join("|");
  return text.replace(new RegExp(`(?<!\\S)@(${numbers})\\b[,:]? ?`, "g"), "").trim();
}

function quoteOf({ stanzaId, participant, quotedMessage }: proto.IContextInfo, { unwrap }: Listener) {
  const content = unwrap(quotedMessage);
  if (!content || !stanzaId) return undefined;
  const text = bodyOf(content).text || `[${filesOf(content)?.[0]?.kind ?? "message"}]`;
  return { messageId: stanzaId, author: isOurs(stanzaId) ? "Trunkline" : idOf(participant ?? ""), text };
}

/** The chat with its route, or undefined if it is closed to the gateway. */
function chatOf({ key }: WAMessage, senderIds: string[], listener: Listener) {
  const { settings, ownIds, host } = listener;
  const remote = idOf(key.remoteJid ?? "");
  const group = isGroup(remote) ? { title: listener.titleOf(remote) } : undefined;
  const isSelfChat = key.fromMe && ownIds.includes(remote);
  // What the owner writes to someone else is never an order, whatever the routes say.
  if (key.fromMe && !group && !isSelfChat) return undefined;

  const route = settings.routes.find(({ contact = "", group: name }) =>
    group ? name === remote || name?.toLowerCase() === group.title.toLowerCase() : senderIds.includes(contact),
  );
  const chat = group ? remote : (senderIds[0] ?? remote);
  if (route || isSelfChat || settings.number === "dedicated") return { chat, group, agent: route?.agent };
  host.log.debug({ chat }, "Ignored a chat that has no route on this personal number");
  return undefined;
}

/** Undefined for our own echoes, for statuses and channels, and for stubs, whose resend comes under the same id. */
export function toInbound(message: WAMessage, listener: Listener): InboundMessage | undefined {
  const { id: messageId, remoteJid, fromMe } = message.key;
  const content = listener.unwrap(message.message);
  const isChat = [isPhone, isLinkedId, isGroup].some((is) => is(idOf(remoteJid ?? "")));
  if (!content || !messageId || !isChat || (fromMe && isOurs(messageId))) return undefined;
  const { text, context } = bodyOf(content);
  const files = filesOf(content);
  if (!text && !files) return undefined;

  const senderIds = idsOfSender(message, listener);
  const [id, ...aliases] = senderIds;
  if (!id) return undefined;
  if (isLinkedId(id)) {
    listener.host.log.info({ identity: `whatsapp:${id}` }, "No phone number is known for a linked id");
  }
  const found = chatOf(message, senderIds, listener);
  if (!found) return undefined;

  const { chat, group, agent } = found;
  const common = {
    dedupeKey: `${chat} ${id} ${messageId}`,
    place: { chat },
    messageId,
    sender: { id, aliases, name: message.pushName || id },
    agent,
    group,
    files,
    albumKey: message.message?.messageContextInfo?.messageAssociation?.parentMessageKey?.id ?? undefined,
  };
  if (context.isForwarded) return { ...common, addressed: !group, ...asForwarded(messageId, text) };
  return {
    ...common,
    addressed: !group || isAddressedInGroup(text, context, listener),
    text: group ? withoutMention(text, listener) : text,
    quoted: quoteOf(context, listener),
  };
}
