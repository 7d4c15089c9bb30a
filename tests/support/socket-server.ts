import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { WebSocketServer } from "ws";

/** HTTP and WebSockets on one loopback port. `answer` takes a `Request` and gives a `Response`, or "drop". */
export async function startSocketServer({ answer, onSocket, acceptsSockets }) {
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming);
    const { method, headers } = incoming;
    const response = await answer(
      new Request(url + incoming.url, { method, headers, body: body.length ? body : null }),
    );
    if (response === "drop") return incoming.socket.destroy();
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    outgoing.end(Buffer.from(await response.arrayBuffer()));
  });
  const sockets = new WebSocketServer({ server, verifyClient: () => acceptsSockets() });
  sockets.on("connection", onSocket);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;

  function dropSockets() {
    for (const socket of sockets.clients) socket.terminate();
  }
  async function close() {
    dropSockets();
    server.closeAllConnections();
    await once(server.close(), "close");
  }
  return { url, socketUrl: url.replace("http", "ws"), dropSockets, close };
}
