import { openAsBlob } from "node:fs";
import { stat } from "node:fs/promises";
import type { Place } from "../../core/address.ts";
import type { Button, OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { absent, classifyFailure, type Message, pathOf, TRANSFER_TIMEOUT_MS, type WebexApi } from "./api.ts";
import { renderForWebex } from "./dialect.ts";
import { decodeId } from "./inbound.ts";

export const MAX_FILE_BYTES = 100 * 1024 * 1024;
/** Fits one message even if every character has to be escaped. */
const MAX_CAPTION = 1000;
const IMAGE_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
};

/** One attempt at each call: waiting and trying again are the outbox's job. */
export class Sender {
  readonly #api: WebexApi;

  constructor(api: WebexApi) {
    this.#api = api;
  }

  /** `replyTo` has no use: a reply would open a thread, and a thread is another conversation. */
  send(place: Place, message: OutgoingText): Promise<SendResult> {
    return attempt(() => this.#post(place, message));
  }

  async edit(place: Place, messageId: string, message: OutgoingText): Promise<SendResult> {
    if (message.buttons?.length) return { status: "refused", reason: "Webex cannot add a card to a message." };
    const path = pathOf("messages", messageId);
    return attempt(async () => {
      const { roomId, attachments } = await this.#api.get<Message>("messages", messageId);
      if (!attachments?.length) {
        return (await this.#api.call<Message>("PUT", path, { roomId, markdown: renderForWebex(message.markdown) })).id;
      }
      // A card cannot be edited, so a new message takes its place. A card that stays only has dead buttons.
      const replacement = await this.#post(place, message);
      await this.remove(messageId);
      return replacement;
    });
  }

  remove(messageId: string): Promise<SendResult> {
    return attempt(async () => {
      await this.#api.request("DELETE", pathOf("messages", messageId)).catch(absent);
      return messageId;
    });
  }

  async sendFile(place: Place, { path, name, caption }: OutgoingFile): Promise<SendResult> {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
    if (stats.size > MAX_FILE_BYTES) return { status: "refused", reason: "Webex takes files of up to 100 MB." };
    return attempt(async () => {
      const form = new FormData();
      const fields = { ...destinationOf(place), markdown: caption && renderForWebex(clip(caption, MAX_CAPTION)) };
      for (const [key, value] of Object.entries(fields)) if (value) form.set(key, value);
      const type = IMAGE_TYPES[name.slice(name.lastIndexOf(".") + 1).toLowerCase()];
      form.set("files", await openAsBlob(path, { type }), name);
      return (await this.#api.call<Message>("POST", "messages", form, TRANSFER_TIMEOUT_MS)).id;
    });
  }

  async #post(place: Place, { markdown, buttons }: OutgoingText): Promise<string> {
    const attachments = buttons?.length ? [cardOf(markdown, buttons)] : undefined;
    const body = { ...destinationOf(place), markdown: renderForWebex(markdown), attachments };
    return (await this.#api.call<Message>("POST", "messages", body)).id;
  }
}

function attempt(call: () => Promise<string>): Promise<SendResult> {
  return call().then((messageId): SendResult => ({ status: "sent", messageId }), classifyFailure);
}

function destinationOf({ chat, thread }: Place) {
  return { [decodeId(chat).includes("/PEOPLE/") ? "toPersonId" : "roomId"]: chat, parentId: thread };
}

/** An app shows the card in place of the text, so the card repeats it: in a `TextRun`, which reads no Markdown. */
function cardOf(markdown: string, buttons: Button[]) {
  const text = renderMarkdown(markdown, plainText);
  return {
    contentType: "application/vnd.microsoft.card.adaptive",
    content: {
      type: "AdaptiveCard",
      version: "1.2",
      body: [{ type: "RichTextBlock", inlines: [{ type: "TextRun", text }] }],
      actions: buttons.map(({ label, command }) => ({ type: "Action.Submit", title: label, data: { command } })),
    },
  };
}
