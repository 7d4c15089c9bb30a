import { randomUUID } from "node:crypto";
import type { AnyMessageContent, BinaryNode, WAMessage } from "baileys";
import type { Place } from "../../core/address.ts";
import { settlesWithin, unlessAborted } from "../../core/async.ts";
import { clip } from "../../core/text.ts";
import { answered, attempt, Failure, type Sender } from "../failure.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { whatsappText } from "./dialect.ts";
import { jidOf, messageIdFor } from "./ids.ts";
import type { Line } from "./line.ts";

/** WhatsApp takes 65,536 characters. A quarter of that is still many screens, and quick to split at each live edit. */
const MAX_TEXT = 16_384;
const MAX_IMAGE_BYTES = 16_000_000;
const MAX_CAPTION = 1024;
/** Phones ignore an edit after 15 minutes, and nothing tells the sender. */
const EDIT_WINDOW_MS = 14 * 60_000;
/** WhatsApp names no wait. */
const THROTTLE_MS = 8000;
const ACK_TIMEOUT_MS = 30_000;

const render = (markdown: string) => renderMarkdown(markdown, whatsappText);
/** A preview would have the gateway fetch any address that an agent was tricked into writing. */
const textOf = (markdown: string) => ({ text: render(markdown), linkPreview: null });
const refusal = (what: string) => new Failure(what, { verdict: "refused" });

function failureOf(code?: number): Failure {
  // Baileys gives a closed socket the code 428.
  if (!code || code === 428) return new Failure("WhatsApp did not confirm the message");
  return answered("WhatsApp", code, { retryAfterMs: code === 429 ? THROTTLE_MS : undefined });
}

/** A refused query, such as for the members of a group that we have left, has its code in `data`. */
function explain(error: unknown): Failure {
  const { data, output } = error as { data?: unknown; output?: { statusCode?: number } };
  return failureOf(typeof data === "number" ? data : output?.statusCode);
}

export function createSender(line: Line): Sender {
  const { messages } = line;

  function reach({ chat }: Place) {
    const jid = jidOf(chat);
    const { state, problem = "WhatsApp has stopped" } = line.health();
    if (!jid) throw refusal("A WhatsApp chat is a phone number or a group's id");
    if (state === "failed") throw refusal(problem.replace(/\.$/, ""));
    if (!line.socket) throw new Failure("WhatsApp is not connected");
    return { jid, socket: line.socket };
  }

  /** Baileys resolves once it has written to the socket. Only the server's `ack` says that the message was taken. */
  async function post(place: Place, content: AnyMessageContent, key: string, quoted?: WAMessage): Promise<string> {
    const { jid, socket } = reach(place);
    const { closed } = line;
    const messageId = messageIdFor(key);
    let ack: BinaryNode["attrs"] | undefined;
    let onAck: (node: BinaryNode) => void = () => {};
    const acknowledged = new Promise<void>((resolve) => {
      onAck = ({ attrs }) => {
        if (attrs.id !== messageId) return;
        ack = attrs;
        resolve();
      };
    });
    socket.ws.on("CB:ack,class:message", onAck);
    try {
      const sent = await socket.sendMessage(jid, content, { messageId, quoted });
      if (sent) messages.set(messageId, sent);
      await settlesWithin(unlessAborted(acknowledged, closed), ACK_TIMEOUT_MS);
    } finally {
      socket.ws.off("CB:ack,class:message", onAck);
    }
    if (!ack || ack.error) throw failureOf(Number(ack?.error));
    return messageId;
  }

  /** A change travels as a message of its own. */
  function change(place: Place, id: string, contentFor: (original?: WAMessage) => AnyMessageContent) {
    return attempt(explain, async () => post(place, contentFor(messages.get(id)), randomUUID()).then(() => id));
  }

  return {
    traits: {
      buttons: false,
      silentToStrangers: true,
      // No rate is published, and an account that acts like a machine can be banned.
      editIntervalMs: { direct: 5000, group: 10_000 },
      typingIntervalMs: 9000,
      maxFileBytes: 2_000_000_000,
    },
    split: (markdown) => splitMarkdown(markdown, { max: MAX_TEXT, measure: (piece) => render(piece).length }),
    send: (place, { markdown, idempotencyKey, replyTo = "" }) =>
      attempt(explain, () => post(place, textOf(markdown), idempotencyKey, messages.get(replyTo))),
    sendFile(place, { path, name, sizeBytes, caption: markdown, idempotencyKey }) {
      const caption = markdown && clip(render(markdown), MAX_CAPTION);
      const imageType = sizeBytes <= MAX_IMAGE_BYTES && /\.(png|jpe?g)$/i.exec(name)?.[1]?.toLowerCase();
      const content = imageType
        ? { image: { url: path }, mimetype: imageType === "png" ? "image/png" : "image/jpeg", caption }
        : { document: { url: path }, mimetype: "application/octet-stream", fileName: name, caption };
      return attempt(explain, () => post(place, content, idempotencyKey));
    },
    edit: (place, id, { markdown }) =>
      change(place, id, (original) => {
        const isRecent = original && Date.now() - Number(original.messageTimestamp) * 1000 <= EDIT_WINDOW_MS;
        if (!isRecent) throw refusal("The message is too old to edit");
        return { ...textOf(markdown), edit: original.key };
      }),
    remove: (place, id) => change(place, id, () => ({ delete: { remoteJid: jidOf(place.chat), fromMe: true, id } })),
    // A reaction, since a read receipt would clear the chat's badge on the owner's phone.
    markSeen: (place, id) =>
      change(place, id, (original) => {
        if (!original) throw refusal("The message is no longer at hand");
        return { react: { text: "👀", key: original.key } };
      }),
    typing: (place) =>
      attempt(explain, async () => {
        const { jid, socket } = reach(place);
        await socket.sendPresenceUpdate("composing", jid);
        return "";
      }),
  };
}
