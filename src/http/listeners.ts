import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Hono } from "hono";
import { parseBind } from "../config/schema/node.ts";
import { messageOf, systemCode } from "../core/errors.ts";

/** Where commands and CLIs reach the gateway when none of its own addresses works. */
const SPARE_BIND = "127.0.0.1:0";
/** A reply that its reader takes nothing of for this long is dropped. Streams send keep-alives more often. */
const STALLED_MS = 60_000;

function explain(key: string, bind: string, error: unknown): string {
  const code = systemCode(error);
  if (code === "EADDRINUSE") return `${bind} is taken by another program: stop that one, or change ${key}.`;
  if (code === "EADDRNOTAVAIL") return `${bind} is not an address of this machine: change ${key}.`;
  if (code === "EACCES") return `${bind} needs privileges: put a port above 1023 in ${key}.`;
  return `Cannot listen on ${bind} (${messageOf(error)}): change ${key}.`;
}

function urlOf(server: Server): string {
  const { address, family, port } = server.address() as AddressInfo;
  if (address === "0.0.0.0" || address === "::") return `http://127.0.0.1:${port}`;
  return family === "IPv6" ? `http://[${address}]:${port}` : `http://${address}:${port}`;
}

/** One HTTP server for each address in the config. An address that fails does not stop the others. */
export class Listeners {
  /** One sentence for each address that could not be had. */
  problems: string[] = [];
  readonly #servers = new Map<string, Server>();
  /** No longer listening, but with requests under way. */
  readonly #retired = new Set<Server>();
  #changing: Promise<void> = Promise.resolve();

  readonly #key: string;

  constructor(key: "node.bind" | "node.webhookBind" = "node.bind") {
    this.#key = key;
  }

  get urls(): string[] {
    const spareLast = [...this.#servers].sort(([a], [b]) => Number(a === SPARE_BIND) - Number(b === SPARE_BIND));
    return spareLast.map(([, server]) => urlOf(server));
  }

  /** For programs on this machine. */
  get localUrl(): string {
    const { urls } = this;
    return urls.find((url) => url.startsWith("http://127.")) ?? urls[0] ?? "";
  }

  sync(app: Hono, binds: string[]): Promise<void> {
    this.#changing = this.#changing.then(() => this.#sync(app, binds));
    return this.#changing;
  }

  async stop(): Promise<void> {
    await this.#changing;
    for (const server of this.#servers.values()) server.close().closeAllConnections();
    for (const server of this.#retired) server.closeAllConnections();
    this.#servers.clear();
  }

  async #sync(app: Hono, binds: string[]): Promise<void> {
    for (const [bind, server] of this.#servers) {
      if (binds.includes(bind) || (bind === SPARE_BIND && this.#key === "node.bind")) continue;
      // Requests under way finish on their own connections.
      this.#retired.add(server);
      server.close(() => this.#retired.delete(server));
      this.#servers.delete(bind);
    }
    const problems: string[] = [];
    for (const bind of binds) {
      await this.#listen(app, bind).catch((error) => problems.push(explain(this.#key, bind, error)));
    }
    this.problems = problems;
    if (this.#servers.size === 0 && this.#key === "node.bind") await this.#listen(app, SPARE_BIND);
  }

  async #listen(app: Hono, bind: string): Promise<void> {
    if (this.#servers.has(bind)) return;
    const listener = getRequestListener(async (request, env) => {
      const response = await app.fetch(request, env);
      env.outgoing.setTimeout(STALLED_MS, () => env.outgoing.destroy());
      // An event stream has answered by itself, whatever the router made of that, as it does for HEAD.
      return env.outgoing.headersSent ? RESPONSE_ALREADY_SENT : response;
    });
    const server = createServer({ keepAliveTimeout: 75_000 }, listener);
    await once(server.listen(parseBind(bind)), "listening");
    this.#servers.set(bind, server);
  }
}
