// WhatsApp as Baileys' socket shows it. Baileys' own code decodes each stanza and builds each outgoing message;
// only the encrypted line is left out, which tests/slow/whatsapp.test.ts covers.
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import * as baileys from "baileys";
import { createChannel } from "../../src/channels/whatsapp/index.ts";

export const ME = { phone: "15550000001", lid: "900000000001" };
export const phoneJid = (digits) => `${digits}@s.whatsapp.net`;
const ACCOUNT = { id: `${ME.phone}:7@s.whatsapp.net`, lid: `${ME.lid}:7@lid` };
const failure = (statusCode) => Object.assign(new Error("failed"), { output: { statusCode } });

export class FakeWhatsApp {
  isLinked = true;
  isDown = false;
  /** An `ack`'s error code, "drop" or "hang up", for each of the next sends. */
  sendFailures = [];
  groups = new Map();
  /** The options of each socket. */
  sockets = [];
  /** All that was sent, changes included. */
  sent = [];
  #socket;
  #waiting = [];
  #last;
  #media = new Map();

  #library = {
    ...baileys,
    makeWASocket: (options) => this.#connect(options),
    fetchLatestWaWebVersion: async () => ({ version: [2, 3000, 2] }),
    downloadContentFromMessage: async ({ directPath, url }) => {
      if (url || !this.#media.has(directPath)) throw failure(404);
      return Readable.from([this.#media.get(directPath)]);
    },
  };

  createChannel(host, settings = {}) {
    const options = { load: async () => this.#library, firstRetryMs: 10, maxRetryMs: 50 };
    return createChannel({ number: "dedicated", routes: [], ...settings }, host, options);
  }

  hangUp(code) {
    this.#socket?.end(failure(code));
  }

  /** What a phone does by scanning the code. */
  scan() {
    this.isLinked = true;
    this.#socket.ev.emit("creds.update", { me: ACCOUNT });
    this.hangUp(515);
  }

  /** `attrs` are those of the stanza: `from`, `participant`, `recipient`, `sender_pn` and so on. */
  deliver(attrs, message) {
    const id = `3A${randomBytes(9).toString("hex").toUpperCase()}`;
    this.#last = { node: { tag: "message", attrs: { id, t: "1700000000", notify: "Someone", ...attrs } }, message };
    this.redeliverLast();
  }

  redeliverLast() {
    if (this.#socket) this.#emit([this.#last], "notify");
    else this.#waiting.push(this.#last);
  }

  chat(jid, attrs = { from: jid }) {
    const shown = () => this.#shown(jid);
    return {
      place: { chat: jid.replace("@s.whatsapp.net", "") },
      shown,
      say: (text, { mention = false, replyTo = undefined, ...context } = {}) => {
        const quotedMessage = this.sent.find(({ key }) => key.id === replyTo)?.message;
        const mentionedJid = mention ? [`${ME.lid}@lid`] : [];
        const contextInfo = { mentionedJid, stanzaId: replyTo, quotedMessage, ...context };
        this.deliver(attrs, { extendedTextMessage: { text: mention ? `@${ME.lid} ${text}` : text, contextInfo } });
      },
      upload: (fileName, content) => {
        const directPath = `/v/${this.#media.size}`;
        this.#media.set(directPath, content);
        const documentMessage = { fileName, directPath, url: "https://sender.example/", mediaKey: randomBytes(32) };
        this.deliver(attrs, { documentWithCaptionMessage: { message: { documentMessage } } });
      },
    };
  }

  group(id, subject, participant) {
    this.groups.set(id, { id, subject, participants: [] });
    return this.chat(id, { from: id, participant });
  }

  #shown(jid) {
    const shown = new Map();
    for (const { key, message, file } of this.sent.filter(({ key }) => key.remoteJid === jid)) {
      const { protocolMessage: change, extendedTextMessage: body, reactionMessage } = message;
      if (change?.editedMessage) shown.get(change.key.id).text = change.editedMessage.extendedTextMessage.text;
      else if (change) shown.delete(change.key.id);
      else if (!reactionMessage) shown.set(key.id, { text: body?.text ?? "", buttons: [], file });
    }
    return [...shown.values()];
  }

  #emit(stanzas, type) {
    const messages = stanzas.map(({ node, message }) => {
      this.#socket.ws.emit("CB:message", node);
      const { fullMessage } = baileys.decodeMessageNode(node, ACCOUNT.id, ACCOUNT.lid);
      return { ...fullMessage, message: message && { ...message } };
    });
    const socket = this.#socket;
    for (const { key, message } of messages) {
      if (message) socket.messageRetryManager.addRecentMessage(key.remoteJid, key.id, message);
    }
    socket.ev.emit("messages.upsert", { messages, type });
  }

  #connect(options) {
    this.sockets.push(options);
    const ev = new EventEmitter();
    let isClosed = false;
    const socket = {
      ev,
      ws: new EventEmitter(),
      user: ACCOUNT,
      messageRetryManager: { addRecentMessage() {} },
      groupMetadata: async (id) => this.groups.get(id) ?? Promise.reject(Object.assign(failure(500), { data: 404 })),
      sendPresenceUpdate: async () => {},
      sendMessage: (...args) => this.#accept(socket, options, ...args),
      end: (error) => {
        isClosed = true;
        if (this.#socket === socket) this.#socket = undefined;
        ev.emit("connection.update", { connection: "close", lastDisconnect: { error } });
      },
    };
    setImmediate(() => {
      if (isClosed || this.isDown) return socket.end(failure(408));
      this.#socket = socket;
      if (!this.isLinked) return ev.emit("connection.update", { qr: `code-${this.sockets.length}` });
      ev.emit("connection.update", { connection: "open" });
      this.#emit(this.#waiting.splice(0), "append");
    });
    return socket;
  }

  async #accept(socket, { cachedGroupMetadata }, jid, content, options) {
    if (jid.endsWith("@g.us")) await cachedGroupMetadata(jid);
    const error = content.text?.length > 65_536 ? 400 : this.sendFailures.shift();
    if (error === "drop") throw failure(428);
    if (error === "hang up") return this.hangUp(428);
    const sent = await baileys.generateWAMessage(jid, content, {
      ...options,
      userJid: ACCOUNT.id,
      upload: async () => ({ mediaUrl: "https://media.example/a", directPath: "/a" }),
      getUrlInfo: async () => ({ title: "fetched", "matched-text": "fetched" }),
    });
    const file = content.document && { name: content.fileName, content: readFileSync(content.document.url) };
    if (!error) this.sent.push({ ...sent, file });
    setImmediate(() => {
      socket.ws.emit("CB:ack,class:message", { attrs: { id: sent.key.id, error: error?.toString() } });
      socket.ev.emit("messages.upsert", { messages: [sent], type: "append" });
    });
    return sent;
  }
}
