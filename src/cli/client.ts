// The gateway's HTTP API, over node:http, which loads in a fraction of the time that fetch does.
import { type IncomingMessage, request } from "node:http";
import { text as readText } from "node:stream/consumers";
import { type Home, locateHome } from "../config/home.ts";
import { readOwnerToken } from "../config/variables.ts";
import { type ErrorCode, messageOf, UserError } from "../core/errors.ts";
import { linesOf } from "../core/lines.ts";
import { readRunning } from "../gateway/running.ts";
import { programName } from "./output.ts";

export function connectionLost(cause: unknown): UserError {
  return new UserError("unavailable", `The connection to the gateway was lost (${messageOf(cause)}).`, { cause });
}

export class Client {
  readonly #url: string;
  readonly #token: string;

  constructor(home: Home, url: string) {
    this.#url = url;
    this.#token = readOwnerToken(home) ?? "";
  }

  get<Reply>(path: string, patienceMs?: number): Promise<Reply> {
    return this.call("GET", path, undefined, patienceMs);
  }

  post<Reply>(path: string, body: object = {}): Promise<Reply> {
    return this.call("POST", path, body);
  }

  async call<Reply>(method: string, path: string, body?: object, patienceMs?: number): Promise<Reply> {
    return JSON.parse(await readText(await this.#send(method, path, body, patienceMs)));
  }

  /** The data of each server-sent event. */
  async *events<Event>(path: string, body: object): AsyncGenerator<Event> {
    const response = await this.#send("POST", path, body);
    try {
      for await (const line of linesOf(response)) {
        if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
      }
    } catch (error) {
      throw connectionLost(error);
    }
  }

  async #send(method: string, path: string, body?: object, timeout?: number): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      // An agent of its own, so that no proxy named in the environment sees the token.
      const call = request(this.#url + path, { method, headers, timeout, agent: false }, resolve);
      call
        .on("timeout", () => call.destroy(new Error("it does not answer")))
        .on("error", (error) => reject(connectionLost(error)))
        .end(body && JSON.stringify(body));
    });
    if ((response.statusCode ?? 0) < 400) return response;
    const { error } = JSON.parse(await readText(response)) as { error: { code: ErrorCode; message: string } };
    throw error.code === "unauthorized" ? wrongToken() : new UserError(error.code, error.message);
  }
}

export function wrongToken(): UserError {
  const fix = "Set TRUNKLINE_TOKEN as it was set when the gateway started.";
  return new UserError("unauthorized", `The gateway refused the owner's token. ${fix}`);
}

export function notRunning(): UserError {
  return new UserError("unavailable", `No gateway is running. Start one with \`${programName()} daemon start\`.`);
}

export function runningClient(home = locateHome()): Client {
  const running = readRunning(home);
  if (!running) throw notRunning();
  return new Client(home, running.url);
}
