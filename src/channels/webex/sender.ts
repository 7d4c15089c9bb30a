import { openAsBlob } from "node:fs";
import { getMimeType } from "hono/utils/mime";
import type { Place } from "../../core/address.ts";
import type { Button, OutgoingText } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { attempt, Failure, type Sender } from "../failure.ts";
import { plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { TRANSFER_TIMEOUT_MS } from "../rest.ts";
import { absent, explain, type Message, pathOf, type WebexApi } from "./api.ts";
import { renderForWebex } from "./dialect.ts";
import { decodeId } from "./inbound.ts";

const MESSAGE_LIMIT = { max: 7439, measure: (markdown: string) => Buffer.byteLength(renderForWebex(markdown)) };
/** Fits one message even if every character has to be escaped. */
const MAX_CAPTION = 1000;

export function createSender(api: WebexApi, takesPresses: () => boolean): Sender {
  /** `replyTo` has no use: a reply would open a thread, and a thread is another conversation. */
  async function post(place: Place, { markdown, buttons }: OutgoingText): Promise<string> {
    const attachments = buttons?.length ? [cardOf(markdown, buttons)] : undefined;
    const body = { ...destinationOf(place), markdown: renderForWebex(markdown), attachments };
    return (await api.json<Message>("POST", "messages", body)).id;
  }

  const remove = (id: string) => api.request("DELETE", pathOf("messages", id)).catch(absent);

  return {
    traits: {
      get buttons() {
        return takesPresses();
      },
      maxEdits: 10,
      editIntervalMs: { direct: 5000, group: 10_000 },
      typingIntervalMs: 60_000,
      maxFileBytes: 100 * 2 ** 20,
    },
    split: (markdown) => splitMarkdown(markdown, MESSAGE_LIMIT),
    send: (place, message) => attempt(explain, () => post(place, message)),
    remove: (_place, id) => attempt(explain, () => remove(id).then(() => id)),
    probe: ({ chat }) => attempt(explain, () => api.get("rooms", chat).then(() => "")),
    edit: (place, id, message) =>
      attempt(explain, async () => {
        if (message.buttons?.length) throw new Failure("Webex cannot add a card to a message", { verdict: "refused" });
        const { roomId, attachments } = await api.get<Message>("messages", id);
        if (!attachments?.length) {
          await api.json("PUT", pathOf("messages", id), { roomId, markdown: renderForWebex(message.markdown) });
          return id;
        }
        // A card cannot be edited, so a new message takes its place. A card that stays only has dead buttons.
        const replacement = await post(place, message);
        await remove(id).catch(() => {});
        return replacement;
      }),
    sendFile: (place, { path, name, caption }) =>
      attempt(explain, async () => {
        const form = new FormData();
        const fields = { ...destinationOf(place), markdown: caption && renderForWebex(clip(caption, MAX_CAPTION)) };
        for (const [key, value] of Object.entries(fields)) if (value) form.set(key, value);
        form.set("files", await openAsBlob(path, { type: getMimeType(name.toLowerCase()) }), name);
        return (await api.json<Message>("POST", "messages", form, TRANSFER_TIMEOUT_MS)).id;
      }),
  };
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
