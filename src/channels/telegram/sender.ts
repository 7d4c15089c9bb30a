import { stat } from "node:fs/promises";
import { type Api, GrammyError, InputFile } from "grammy";
import type { InlineKeyboardMarkup } from "grammy/types";
import type { Place } from "../../core/address.ts";
import type { Button, ChannelHost, OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { telegramHtml } from "../markdown/telegram-html.ts";
import { classifyFailure, isBadRequest } from "./failures.ts";

export const MAX_FILE_BYTES = 50 * 1024 * 1024;
const MAX_PHOTO_BYTES = 10 * 1024 * 1024;
const MAX_CAPTION = 1024;
/** Longer labels are cut off on a phone when two share a row. */
const HALF_ROW_LABEL = 20;
const MARKUP_REFUSED = /entit(y|ies)|text is too long|text is empty|must be non-empty/i;

/** One attempt at each call: waiting and trying again are the outbox's job. */
export class Sender {
  readonly #api: Api;
  readonly #uploads: Api;
  readonly #host: ChannelHost;
  readonly #movedChats = new Map<string, string>();

  constructor(api: Api, uploads: Api, host: ChannelHost) {
    this.#api = api;
    this.#uploads = uploads;
    this.#host = host;
  }

  send(place: Place, message: OutgoingText): Promise<SendResult> {
    const replyTo = Number(message.replyTo);
    const options = {
      ...threadOf(place),
      ...textOptions(message),
      disable_notification: message.quiet,
      reply_parameters: replyTo ? { message_id: replyTo, allow_sending_without_reply: true } : undefined,
    };
    return this.#attempt(place, async (chat) => {
      const sent = await formatted(message.markdown, (text, format) =>
        this.#api.sendMessage(chat, text, { ...options, ...format }),
      );
      return sent.message_id;
    });
  }

  edit(place: Place, messageId: string, message: OutgoingText): Promise<SendResult> {
    return this.#attempt(place, async (chat) => {
      await formatted(message.markdown, (text, format) =>
        this.#api.editMessageText(chat, Number(messageId), text, { ...textOptions(message), ...format }),
      ).catch(ignore(/not modified/));
      return messageId;
    });
  }

  remove(place: Place, messageId: string): Promise<SendResult> {
    return this.#attempt(place, async (chat) => {
      await this.#api.deleteMessage(chat, Number(messageId)).catch(ignore(/message to delete not found/));
      return messageId;
    });
  }

  typing(place: Place): Promise<SendResult> {
    return this.#attempt(place, async (chat) => {
      await this.#api.sendChatAction(chat, "typing", threadOf(place));
      return "";
    });
  }

  markSeen(place: Place, messageId: string): Promise<SendResult> {
    return this.#attempt(place, async (chat) => {
      await this.#api.setMessageReaction(chat, Number(messageId), [{ type: "emoji", emoji: "👀" }]);
      return messageId;
    });
  }

  async sendFile(place: Place, file: OutgoingFile): Promise<SendResult> {
    const stats = await stat(file.path).catch(() => undefined);
    if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
    if (stats.size > MAX_FILE_BYTES) {
      return { status: "refused", reason: "Telegram lets bots send files of up to 50 MB." };
    }
    // grammy writes the name into a header as it is.
    const name = file.name.replace(/[\p{Cc}";\\/]/gu, "_");
    const isPhoto = /\.(png|jpe?g|webp)$/i.test(name) && stats.size <= MAX_PHOTO_BYTES;

    return this.#attempt(place, async (chat) => {
      const caption = file.caption && clip(renderMarkdown(file.caption, plainText), MAX_CAPTION);
      const options = { ...threadOf(place), caption };
      const upload = () => new InputFile(file.path, name);
      // An image that Telegram refuses as a photo, such as a very tall screenshot, still goes as a document.
      const photo = isPhoto && (await this.#uploads.sendPhoto(chat, upload(), options).catch(ignore()));
      return (photo || (await this.#uploads.sendDocument(chat, upload(), options))).message_id;
    });
  }

  async #attempt(place: Place, call: (chat: string) => Promise<number | string>): Promise<SendResult> {
    try {
      const messageId = await call(this.#movedChats.get(place.chat) ?? place.chat);
      return { status: "sent", messageId: String(messageId) };
    } catch (error) {
      const movedTo = error instanceof GrammyError && error.parameters.migrate_to_chat_id;
      return movedTo ? this.#follow(place.chat, String(movedTo)) : classifyFailure(error);
    }
  }

  #follow(fromChat: string, toChat: string): SendResult {
    this.#movedChats.set(fromChat, toChat);
    try {
      this.#host.chatMoved(fromChat, toChat);
    } catch (error) {
      this.#host.log.error({ err: error }, "could not record that a Telegram group moved");
    }
    return { status: "unknown", reason: "The group has a new id, where the next attempt goes." };
  }
}

/** Sends as HTML, and as plain text if Telegram refuses the markup. */
async function formatted<T>(
  markdown: string,
  call: (text: string, format: { parse_mode?: "HTML" }) => Promise<T>,
): Promise<T> {
  try {
    return await call(renderMarkdown(markdown, telegramHtml), { parse_mode: "HTML" });
  } catch (error) {
    if (!isBadRequest(error, MARKUP_REFUSED)) throw error;
    return call(renderMarkdown(markdown, plainText), {});
  }
}

function ignore(badRequest?: RegExp): (error: unknown) => undefined {
  return (error) => {
    if (!isBadRequest(error, badRequest)) throw error;
  };
}

function threadOf({ thread }: Place): { message_thread_id?: number } {
  return thread ? { message_thread_id: Number(thread) } : {};
}

/** A preview would have Telegram fetch any address that an agent was tricked into writing. */
function textOptions({ buttons }: OutgoingText) {
  return {
    link_preview_options: { is_disabled: true },
    reply_markup: buttons?.length ? keyboardOf(buttons) : undefined,
  };
}

function keyboardOf(buttons: Button[]): InlineKeyboardMarkup {
  const keys = buttons.map(({ label, command }) => ({ text: label, callback_data: command }));
  const perRow = buttons.every(({ label }) => label.length <= HALF_ROW_LABEL) ? 2 : 1;
  const rows = [];
  for (let first = 0; first < keys.length; first += perRow) rows.push(keys.slice(first, first + perRow));
  return { inline_keyboard: rows };
}
