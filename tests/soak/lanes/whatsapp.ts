// WhatsApp's end of inside/baileys.mjs. Unlike the fake in tests/support, it outlives the gateway's process.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startSocketServer } from "../../support/socket-server.ts";

const { devDependencies } = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8"));

export class WhatsAppLine {
  /** An `ack`'s error code, or "drop", for each of the next sends. */
  sendFailures = [];
  reachable = true;
  server;
  #socket;
  #serial = 0;
  #unreceived = new Map();
  /** By id, so that a message which is sent again shows once. */
  #shown = new Map();

  async start(home: string) {
    const library = join(home, `libraries/baileys-${devDependencies.baileys}/node_modules/baileys/lib`);
    mkdirSync(library, { recursive: true });
    symlinkSync(fileURLToPath(new URL("../inside/baileys.mjs", import.meta.url)), join(library, "index.js"));
    this.server = await startSocketServer({
      answer: () => "drop",
      onSocket: (socket) => this.#serve(socket),
      acceptsSockets: () => this.reachable,
    });
    return this;
  }

  chat(phone: string) {
    const remoteJid = `${phone}@s.whatsapp.net`;
    return {
      texts: () => [...this.#shown.values()].filter((one) => one.remoteJid === remoteJid).map(({ text }) => text),
      say: (conversation) => {
        const message = { key: { remoteJid, id: `3A${++this.#serial}` }, message: { conversation } };
        this.#unreceived.set(message.key.id, message);
        this.#socket?.send(JSON.stringify({ message }));
      },
    };
  }

  #serve(socket) {
    this.#socket = socket;
    socket.on("error", () => {});
    socket.on("message", (frame) => {
      const { receipt, key, content } = JSON.parse(frame);
      if (receipt) return this.#unreceived.delete(receipt);
      const error = this.sendFailures.shift();
      if (error === "drop") return socket.terminate();
      if (!error) this.#show(key, content);
      socket.send(JSON.stringify({ ack: { id: key.id, error } }));
    });
    for (const message of this.#unreceived.values()) socket.send(JSON.stringify({ message }));
  }

  #show({ id, remoteJid }, { text, edit, delete: deleted }) {
    if (deleted) this.#shown.delete(deleted.id);
    else if (text) this.#shown.set(edit?.id ?? id, { remoteJid, text });
  }
}
