import { randomUUID } from "node:crypto";
import { stat } from "node:fs/promises";
import type { AnyMessageContent, BinaryNode, WAMessage } from "baileys";
import type { Place } from "../../core/address.ts";
import { settlesWithin, unlessAborted } from "../../core/async.ts";
import type { OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { renderMarkdown } from "../markdown/render.ts";
import type { Connection } from "./connection.ts";
import { whatsappText } from "./dialect.ts";
import { jidOf, messageIdFor } from "./ids.ts";

export const MAX_FILE_BYTES = 2_000_000_000;
const MAX_IMAGE_BYTES = 16_000_000;
const MAX_CAPTION = 1024;
/** Phones ignore an edit after 15 minutes, and nothing tells the sender. */
const EDIT_WINDOW_MS = 14 * 60_000;
/** WhatsApp names no wait. */
const THROTTLE_MS = 8000;
const ACK_TIMEOUT_MS = 30_000;

/** A preview would have the gateway fetch any address that an agent was tricked into writing. */
const textOf = (markdown: string) => ({ text: renderMarkdown(markdown, whatsappText), linkPreview: null });

function classify(code: number | undefined): SendResult {
  if (code === 429) return { status: "throttled", retryAfterMs: THROTTLE_MS };
  // Baileys gives a timeout and a closed socket these two codes.
  const refused = code !== undefined && code >= 400 && code < 500 && code !== 408 && code !== 428;
  if (refused) return { status: "refused", reason: `WhatsApp refused the message (${code}).` };
  return { status: "unknown", reason: "WhatsApp did not confirm the message." };
}

/** One attempt at each call: waiting and trying again are the outbox's job. */
export class Sender {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  send(place: Place, { markdown, idempotencyKey, replyTo = "" }: OutgoingText): Promise<SendResult> {
    return this.#send(place, textOf(markdown), idempotencyKey, this.#connection.messages.get(replyTo));
  }

  async edit(place: Place, messageId: string, { markdown }: OutgoingText): Promise<SendResult> {
    const original = this.#connection.messages.get(messageId);
    if (!original || Date.now() - Number(original.messageTimestamp) * 1000 > EDIT_WINDOW_MS) {
      return { status: "refused", reason: "The message is too old to edit." };
    }
    return this.#change(place, messageId, { ...textOf(markdown), edit: original.key });
  }

  remove(place: Place, id: string): Promise<SendResult> {
    return this.#change(place, id, { delete: { remoteJid: jidOf(place.chat), fromMe: true, id } });
  }

  /** A reaction, since a read receipt would clear the chat's badge on the owner's phone. */
  async markSeen(place: Place, messageId: string): Promise<SendResult> {
    const key = this.#connection.messages.get(messageId)?.key;
    if (!key) return { status: "refused", reason: "The message is no longer at hand." };
    return this.#change(place, messageId, { react: { text: "👀", key } });
  }

  async typing(place: Place): Promise<SendResult> {
    const jid = jidOf(place.chat);
    const shown = jid && this.#connection.socket?.sendPresenceUpdate("composing", jid);
    return shown
      ? shown.then(
          () => ({ status: "sent", messageId: "" }),
          () => classify(undefined),
        )
      : classify(undefined);
  }

  async sendFile(place: Place, { path, name, caption: markdown, idempotencyKey }: OutgoingFile): Promise<SendResult> {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
    if (stats.size > MAX_FILE_BYTES) return { status: "refused", reason: "WhatsApp takes files of up to 2 GB." };
    const caption = markdown && clip(textOf(markdown).text, MAX_CAPTION);
    const imageType = stats.size <= MAX_IMAGE_BYTES && /\.(png|jpe?g)$/i.exec(name)?.[1]?.toLowerCase();
    const content = imageType
      ? { image: { url: path }, mimetype: imageType === "png" ? "image/png" : "image/jpeg", caption }
      : { document: { url: path }, mimetype: "application/octet-stream", fileName: name, caption };
    return this.#send(place, content, idempotencyKey);
  }

  /** A change travels as a message of its own. */
  async #change(place: Place, messageId: string, content: AnyMessageContent): Promise<SendResult> {
    const result = await this.#send(place, content, randomUUID());
    return result.status === "sent" ? { status: "sent", messageId } : result;
  }

  /** Baileys resolves once it has written to the socket. Only the server's `ack` says that the message was taken. */
  async #send(place: Place, content: AnyMessageContent, key: string, quoted?: WAMessage): Promise<SendResult> {
    const { socket, health, messages, closed } = this.#connection;
    const jid = jidOf(place.chat);
    if (!jid) return { status: "refused", reason: "A WhatsApp chat is a phone number or a group's id." };
    if (health.state === "failed") return { status: "refused", reason: health.problem ?? "WhatsApp has stopped." };
    if (!socket) return { status: "unknown", reason: "WhatsApp is not connected." };

    const messageId = messageIdFor(key);
    let result = classify(undefined);
    let onAck: (node: BinaryNode) => void = () => {};
    const answered = new Promise<void>((resolve) => {
      onAck = ({ attrs }) => {
        if (attrs.id !== messageId) return;
        result = attrs.error ? classify(Number(attrs.error)) : { status: "sent", messageId };
        resolve();
      };
    });
    socket.ws.on("CB:ack,class:message", onAck);
    try {
      const sent = await socket.sendMessage(jid, content, { messageId, quoted });
      if (sent) messages.set(messageId, sent);
      await settlesWithin(unlessAborted(answered, closed), ACK_TIMEOUT_MS);
      return result;
    } catch (error) {
      // A refused query, such as for the members of a group that we have left, has its code in `data`.
      const { data, output } = error as { data?: unknown; output?: { statusCode?: number } };
      return classify(typeof data === "number" ? data : output?.statusCode);
    } finally {
      socket.ws.off("CB:ack,class:message", onAck);
    }
  }
}
