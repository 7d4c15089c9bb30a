import { readFile } from "node:fs/promises";
import {
  type API,
  ButtonStyle,
  ComponentType,
  type CreateMessageOptions,
  RESTJSONErrorCodes as Errors,
  MessageFlags,
} from "@discordjs/core";
import type { Place } from "../../core/address.ts";
import type { Button, OutgoingText } from "../../core/channel.ts";
import { digest } from "../../core/ids.ts";
import { clip } from "../../core/text.ts";
import { attempt, type Sender } from "../failure.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { Recent } from "../recent.ts";
import { discordMarkdown } from "./dialect.ts";
import { explain, ignoreRefusal } from "./failures.ts";

/** Needed on edits too, where Discord otherwise goes back to notifying everyone named. */
export const NO_MENTIONS = { parse: [] };
const MAX_LABEL = 80;
const PER_ROW = 5;
const MAX_BUTTONS = 25;
const PLAIN_BUTTON = { type: ComponentType.Button, style: ButtonStyle.Secondary } as const;

const render = (markdown: string) => renderMarkdown(markdown, discordMarkdown);
const mayNotReply = (error: unknown) => ignoreRefusal(error, Errors.CannotReplyWithoutPermissionToReadMessageHistory);

export function split(markdown: string): string[] {
  return splitMarkdown(markdown, { max: 2000, measure: (piece) => render(piece).length });
}

export function createSender({ channels, users }: API): Sender {
  const channelIds = new Recent<string>();

  /** Users' ids and channels' look alike, so only Discord can tell which this is. */
  async function channelOf(chat: string): Promise<string> {
    const known = channelIds.get(chat);
    if (known) return known;
    const found = await channels.get(chat).catch((error) => ignoreRefusal(error, Errors.UnknownChannel));
    const { id } = found ?? (await users.createDM(chat));
    channelIds.set(chat, id);
    return id;
  }

  function inChannel({ chat, thread }: Place, call: (channelId: string) => Promise<string>) {
    // The library puts an id into the request's path as it is.
    return attempt(explain, async () =>
      call(thread ? encodeURIComponent(thread) : await channelOf(encodeURIComponent(chat))),
    );
  }

  async function post(channel: string, message: OutgoingText, more?: CreateMessageOptions): Promise<string> {
    const once = { nonce: digest(message.idempotencyKey).slice(0, 25), enforce_nonce: true };
    const flags = MessageFlags.SuppressEmbeds | (message.quiet ? MessageFlags.SuppressNotifications : 0);
    return (await channels.createMessage(channel, { ...bodyOf(message), ...once, flags, ...more })).id;
  }

  return {
    traits: {
      buttons: true,
      // Discord allows about five edits in five seconds.
      editIntervalMs: { direct: 1200, group: 1200 },
      typingIntervalMs: 9000,
      maxFileBytes: 10 * 2 ** 20,
    },
    split,
    send: (place, message) =>
      inChannel(place, async (channel) => {
        const reference = { message_id: message.replyTo ?? "", fail_if_not_exists: false };
        const reply =
          message.replyTo && (await post(channel, message, { message_reference: reference }).catch(mayNotReply));
        return reply || post(channel, message);
      }),
    sendFile: (place, { path, name, caption = "", idempotencyKey }) =>
      inChannel(place, async (channel) => {
        const files = [{ name, data: await readFile(path) }];
        return post(channel, { markdown: split(caption)[0] ?? "", idempotencyKey }, { files });
      }),
    edit: (place, id, message) =>
      inChannel(place, (channel) => channels.editMessage(channel, id, bodyOf(message)).then(() => id)),
    remove: (place, id) =>
      inChannel(place, async (channel) => {
        await channels.deleteMessage(channel, id).catch((error) => ignoreRefusal(error, Errors.UnknownMessage));
        return id;
      }),
    typing: (place) => inChannel(place, (channel) => channels.showTyping(channel).then(() => "")),
    markSeen: (place, id) =>
      inChannel(place, (channel) => channels.addMessageReaction(channel, id, "👀").then(() => id)),
  };
}

function bodyOf({ markdown, buttons = [] }: OutgoingText) {
  return { content: render(markdown), components: rowsOf(buttons), allowed_mentions: NO_MENTIONS };
}

function rowsOf(buttons: Button[]) {
  const keys = buttons
    .slice(0, MAX_BUTTONS)
    .map(({ label, command }) => ({ ...PLAIN_BUTTON, label: clip(label, MAX_LABEL), custom_id: command }));
  const rows = [];
  while (keys.length > 0) rows.push({ type: ComponentType.ActionRow as const, components: keys.splice(0, PER_ROW) });
  return rows;
}
