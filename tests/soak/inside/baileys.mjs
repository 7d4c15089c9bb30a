// Takes Baileys' place in the gateway's home. Its socket talks plain JSON to lanes/whatsapp.ts.
import { EventEmitter } from "node:events";
import { WebSocket } from "ws";

export const BufferJSON = {};
export const initAuthCreds = () => ({});
export const normalizeMessageContent = (content) => content;

const failure = (statusCode) => Object.assign(new Error("failed"), { output: { statusCode } });

export function makeWASocket({ waWebSocketUrl }) {
  const [ev, ws] = [new EventEmitter(), new EventEmitter()];
  const line = new WebSocket(waWebSocketUrl);
  const send = (frame) => line.send(JSON.stringify(frame));
  line.on("error", () => {});
  line.on("open", () => ev.emit("connection.update", { connection: "open" }));
  line.on("close", () =>
    ev.emit("connection.update", { connection: "close", lastDisconnect: { error: failure(428) } }),
  );
  line.on("message", (frame) => {
    const { message, ack } = JSON.parse(frame);
    if (ack) return ws.emit("CB:ack,class:message", { attrs: ack });
    ev.emit("messages.upsert", { messages: [message], type: "notify" });
    // As in Baileys, the receipt goes out whether or not the message could be stored.
    setImmediate(() => send({ receipt: message.key.id }));
  });

  return {
    ev,
    ws,
    user: { id: "15550000001:7@s.whatsapp.net" },
    end: () => line.terminate(),
    sendPresenceUpdate: async () => {},
    async sendMessage(remoteJid, content, { messageId }) {
      if (line.readyState !== WebSocket.OPEN) throw failure(428);
      const key = { remoteJid, id: messageId, fromMe: true };
      send({ key, content });
      return { key, messageTimestamp: Date.now() / 1000 };
    },
  };
}
