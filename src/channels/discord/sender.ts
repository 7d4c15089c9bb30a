import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import {
  type API,
  type APIActionRowComponent,
  type APIButtonComponent,
  ButtonStyle,
  ComponentType,
  RESTJSONErrorCodes as Errors,
  MessageFlags,
} from "@discordjs/core";
import type { Place } from "../../core/address.ts";
import type { Button, OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { discordMarkdown } from "./dialect.ts";
import { classifyFailure, hasCode } from "./failures.ts";

export const MAX_FILE_BYTES = 10 * 1024 * 1024;
/** Needed on edits too, where Discord otherwise goes back to notifying everyone named. */
export const NO_MENTIONS = { parse: [] };
const MAX_LABEL = 80;
const PER_ROW = 5;
const MAX_BUTTONS = 25;

const render = (markdown: string) => renderMarkdown(markdown, discordMarkdown);

export function split(markdown: string): string[] {
  return splitMarkdown(markdown, { max: 2000, measure: (piece) => render(piece).length });
}

/** One attempt at each call: waiting and trying again are the outbox's job. */
export class Sender {
  readonly #api: API;
  readonly #channelIds = new Map<string, string>();

  constructor(api: API) {
    this.#api = api;
  }

  send(place: Place, message: OutgoingText): Promise<SendResult> {
    const { replyTo, quiet, idempotencyKey } = message;
    return this.#attempt(place, async (channelId) => {
      const sent = await this.#api.channels.createMessage(channelId, {
        ...bodyOf(message),
        ...nonceOf(idempotencyKey),
        flags: MessageFlags.SuppressEmbeds | (quiet ? MessageFlags.SuppressNotifications : 0),
        message_reference: replyTo ? { message_id: replyTo, fail_if_not_exists: false } : undefined,
      });
      return sent.id;
    });
  }

  edit(place: Place, messageId: string, message: OutgoingText): Promise<SendResult> {
    return this.#attempt(place, async (channelId) => {
      return (await this.#api.channels.editMessage(channelId, messageId, bodyOf(message))).id;
    });
  }

  remove(place: Place, messageId: string): Promise<SendResult> {
    return this.#attempt(place, async (channelId) => {
      await this.#api.channels.deleteMessage(channelId, messageId).catch((error: unknown) => {
        if (!hasCode(error, Errors.UnknownMessage)) throw error;
      });
      return messageId;
    });
  }

  typing(place: Place): Promise<SendResult> {
    return this.#attempt(place, async (channelId) => {
      await this.#api.channels.showTyping(channelId);
      return "";
    });
  }

  markSeen(place: Place, messageId: string): Promise<SendResult> {
    return this.#attempt(place, async (channelId) => {
      await this.#api.channels.addMessageReaction(channelId, messageId, "👀");
      return messageId;
    });
  }

  async sendFile(place: Place, file: OutgoingFile): Promise<SendResult> {
    const stats = await stat(file.path).catch(() => undefined);
    if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
    if (stats.size > MAX_FILE_BYTES) return { status: "refused", reason: "Discord takes files of up to 10 MB." };
    const [caption] = split(file.caption ?? "");
    return this.#attempt(place, async (channelId) => {
      const sent = await this.#api.channels.createMessage(channelId, {
        ...nonceOf(file.idempotencyKey),
        content: caption && render(caption),
        allowed_mentions: NO_MENTIONS,
        flags: MessageFlags.SuppressEmbeds,
        files: [{ name: file.name, data: await readFile(file.path) }],
      });
      return sent.id;
    });
  }

  async #attempt({ chat, thread }: Place, call: (channelId: string) => Promise<string>): Promise<SendResult> {
    try {
      return { status: "sent", messageId: await call(thread ?? (await this.#channelOf(chat))) };
    } catch (error) {
      return classifyFailure(error);
    }
  }

  /** Users' ids and channels' look alike, so only Discord can tell which this is. */
  async #channelOf(chat: string): Promise<string> {
    const known = this.#channelIds.get(chat);
    if (known) return known;
    const { id } = await this.#api.channels.get(encodeURIComponent(chat)).catch((error: unknown) => {
      if (!hasCode(error, Errors.UnknownChannel)) throw error;
      return this.#api.users.createDM(chat);
    });
    this.#channelIds.set(chat, id);
    return id;
  }
}

function bodyOf({ markdown, buttons = [] }: OutgoingText) {
  return { content: render(markdown), components: rowsOf(buttons), allowed_mentions: NO_MENTIONS };
}

function nonceOf(idempotencyKey: string) {
  return { nonce: createHash("sha256").update(idempotencyKey).digest("hex").slice(0, 25), enforce_nonce: true };
}

function rowsOf(buttons: Button[]): APIActionRowComponent<APIButtonComponent>[] {
  const rows: APIActionRowComponent<APIButtonComponent>[] = [];
  for (const [index, { label, command }] of buttons.slice(0, MAX_BUTTONS).entries()) {
    if (index % PER_ROW === 0) rows.push({ type: ComponentType.ActionRow, components: [] });
    rows.at(-1)?.components.push({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label: clip(label, MAX_LABEL),
      custom_id: command,
    });
  }
  return rows;
}
