import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { newId } from "../../core/ids.ts";
import { JsonLines } from "../process/json-lines.ts";
import type { Child, Supervisor } from "../process/supervisor.ts";
import { PROGRAM_FOLDER } from "./folders.ts";
import type { WrapReply, WrapRequest } from "./proxy-main.ts";

/** An `api` agent's next command usually comes within this. */
const LINGER_MS = 60_000;
const PASSED_VARIABLES = /^(PATH|HOME|(https?|no)_proxy)$/i;

/** One running `proxy-main.ts`. It ends a while after its last user. */
class HostProxy {
  readonly ended: Promise<unknown>;
  alive = true;
  readonly #child: Child;
  readonly #lines: JsonLines<WrapReply>;
  readonly #waiting = new Map<string, (reply: WrapReply) => void>();
  #users = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(child: Child) {
    this.#child = child;
    this.#lines = new JsonLines(child, (reply) => this.#waiting.get(reply.id)?.(reply));
    this.ended = this.#lines.ended;
    void child.exited.then(() => (this.alive = false));
  }

  /** Gives the sandboxed command to `start`, and stays for as long as that process does. */
  async serve(request: Omit<WrapRequest, "id">, start: (command: string) => Promise<Child>): Promise<Child> {
    this.#users++;
    clearTimeout(this.#timer);
    try {
      const child = await start(await this.#wrap({ ...request, id: newId("w") }));
      void child.exited.then(() => this.#release());
      return child;
    } catch (error) {
      this.#release();
      throw error;
    }
  }

  async #wrap(request: WrapRequest): Promise<string> {
    const answered = new Promise<WrapReply>((resolve) => this.#waiting.set(request.id, resolve));
    this.#lines.send(request);
    const reply = await Promise.race([answered, this.#lines.ended]);
    this.#waiting.delete(request.id);
    if (!("id" in reply)) throw new Error("its proxy stopped", { cause: reply });
    if (reply.command) return reply.command;
    // The next attempt starts afresh, and so finds what has been installed since.
    this.#stop();
    throw new Error(reply.problem);
  }

  #release(): void {
    if (--this.#users === 0) this.#timer = setTimeout(() => this.#stop(), LINGER_MS).unref();
  }

  #stop(): void {
    this.alive = false;
    void this.#child.stop();
  }
}

/** Keeps one proxy for each list of hosts that is in use. */
export class Proxies {
  readonly #supervisor: Supervisor;
  readonly #byHosts = new Map<string, Promise<HostProxy>>();

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  async for(hosts: string[]): Promise<HostProxy> {
    const key = hosts.join();
    const starting = this.#byHosts.get(key) ?? this.#start(hosts);
    this.#byHosts.set(key, starting);
    const forget = () => this.#byHosts.get(key) === starting && this.#byHosts.delete(key);
    const proxy = await starting.catch((error) => {
      forget();
      throw error;
    });
    void proxy.ended.then(forget);
    if (proxy.alive) return proxy;
    forget();
    return this.for(hosts);
  }

  async #start(hosts: string[]): Promise<HostProxy> {
    // Not in the gateway's home, whose path may be too long for a socket.
    const cwd = mkdtempSync(join(tmpdir(), "trunkline-proxy-"));
    const passed = Object.entries(process.env).filter(([name]) => PASSED_VARIABLES.test(name));
    const env = { ...Object.fromEntries(passed), TMPDIR: cwd };
    const args = [join(PROGRAM_FOLDER, "sandbox-proxy.js"), ...hosts];
    const child = await this.#supervisor.spawn({ command: process.execPath, args, cwd, env });
    void child.exited.then(() => rmSync(cwd, { recursive: true, force: true }));
    return new HostProxy(child);
  }
}
