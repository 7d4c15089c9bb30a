import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { BinaryNode, GroupMetadata, WAMessage, WASocket, WAVersion } from "baileys";
import type { WhatsAppSettings } from "../../config/schema/whatsapp.ts";
import { settlesWithin } from "../../core/async.ts";
import type { ChannelHealth, ChannelHost } from "../../core/channel.ts";
import { publicMessage, UserError } from "../../core/errors.ts";
import { openAuth, Vault } from "./auth.ts";
import { idOf } from "./ids.ts";
import { type Listener, toInbound } from "./inbound.ts";
import { type Baileys, loadBaileys } from "./library.ts";
import { Recent } from "./recent.ts";

const DEFAULTS = { load: loadBaileys, firstRetryMs: 1000, maxRetryMs: 60_000 };
export type ConnectionOptions = typeof DEFAULTS;

const CLOSE = { unlinked: 401, outdated: 405, restart: 515 };
const FINAL_CLOSES: Record<number, string> = {
  403: "WhatsApp refuses this account, which may be banned: check it on the phone, then restart the gateway.",
  440: "Another program has taken over this WhatsApp link: stop it, then restart the gateway.",
};
const NOT_LINKED = "WhatsApp is not linked to a phone: run `trunkline channel add whatsapp` and scan its code.";
const NOT_STORED = "Messages cannot be stored and are waiting at WhatsApp: check the gateway's disk space.";
const TITLE_TIMEOUT_MS = 5000;
const CLOSE_TIMEOUT_MS = 1000;

/** Keeps one socket open, and stores what arrives on it. */
export class Connection {
  health: ChannelHealth = { state: "connecting" };
  library: Baileys | undefined;
  /** Set while messages can be sent. */
  socket: WASocket | undefined;
  /** Aborts when that socket closes. */
  closed = AbortSignal.abort();
  /** For quoting, reacting, and a recipient's request to send one again. */
  readonly messages = new Recent<WAMessage>();
  readonly #settings: WhatsAppSettings;
  readonly #host: ChannelHost;
  readonly #options: ConnectionOptions;
  readonly #vault: Vault;
  readonly #stopping = new AbortController();
  readonly #groups = new Recent<GroupMetadata>();
  readonly #toMetaAi = new Recent<true>();
  #hangUp = () => {};
  #running: Promise<void> = Promise.resolve();
  #reading: Promise<void> = Promise.resolve();
  #version: WAVersion | undefined;
  #failures = 0;

  constructor(settings: WhatsAppSettings, host: ChannelHost, options = DEFAULTS) {
    this.#settings = settings;
    this.#host = host;
    this.#options = options;
    // Off the line, further messages wait at WhatsApp.
    this.#vault = new Vault(host, () => {
      this.#report({ state: "degraded", problem: NOT_STORED });
      this.#hangUp();
    });
  }

  start(): void {
    this.#running = this.#run();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#hangUp();
    await settlesWithin(this.#running, CLOSE_TIMEOUT_MS);
    await this.#reading;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const { load, firstRetryMs, maxRetryMs } = this.#options;
    while (!signal.aborted) {
      try {
        this.library ??= await load(this.#host.homeFolder);
        if (this.#vault.isHolding) this.#vault.write();
        if (!this.#vault.isHolding && !signal.aborted && !(await this.#connectOnce(this.library))) return;
      } catch (error) {
        const problem = publicMessage(error);
        const isNews = !(error instanceof UserError) && problem !== this.health.problem;
        if (isNews) this.#host.log.error({ err: error }, "WhatsApp did not start");
        this.#report({ state: "failed", problem });
      }
      // A missing library is looked for often, since `channel add` may be installing it.
      const waitMs = Math.min(firstRetryMs * 2 ** (this.library ? this.#failures++ : 0), maxRetryMs);
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
  }

  /** Says, once the socket has closed, whether to open another. Only a 401 ever costs the credentials. */
  async #connectOnce(library: Baileys): Promise<boolean> {
    const line = new AbortController();
    setMaxListeners(0, line.signal);
    this.closed = line.signal;
    const code = await this.#serve(library);
    line.abort();
    this.socket = undefined;
    await this.#reading;
    if (this.#stopping.signal.aborted || this.#vault.isHolding) return true;
    const final = FINAL_CLOSES[code];
    if (code === CLOSE.unlinked) this.#vault.forget();
    if (code === CLOSE.outdated && !this.#settings.apiUrl) {
      this.#version = (await library.fetchLatestWaWebVersion({ signal: AbortSignal.timeout(10_000) })).version;
    }
    if (final) this.#report({ state: "failed", problem: final });
    else if (code === CLOSE.unlinked) this.#report({ state: "failed", problem: NOT_LINKED });
    else if (code === CLOSE.restart) this.#report({ state: "connecting" });
    else {
      const problem = `The connection to WhatsApp closed (${code}), so no messages arrive: check the network if it lasts.`;
      this.#report({ state: "degraded", problem });
    }
    return !final;
  }

  #serve(library: Baileys): Promise<number> {
    const auth = openAuth(library, this.#vault);
    const { apiUrl } = this.#settings;
    this.#groups.clear();
    const socket: WASocket = library.makeWASocket({
      auth: auth.state,
      ...(apiUrl && { waWebSocketUrl: apiUrl }),
      ...(this.#version && { version: this.#version }),
      // Its log holds keys and other people's messages.
      logger: this.#host.log.child({}, { level: "silent" }),
      // A device that is online keeps the phone from ringing.
      markOnlineOnConnect: false,
      syncFullHistory: false,
      emitOwnEvents: false,
      getMessage: async ({ id }) => this.messages.get(id ?? "")?.message ?? undefined,
      cachedGroupMetadata: (group) => this.#groupInfo(socket, group),
    });
    this.#hangUp = () => queueMicrotask(() => void socket.end(undefined));
    socket.ev.on("creds.update", auth.saveCreds);
    socket.ev.on("group-participants.update", ({ id }) => this.#groups.delete(id));
    socket.ev.on("groups.update", (updates) => {
      for (const { id = "" } of updates) this.#groups.delete(id);
    });
    // Baileys files what the owner asks Meta AI under the owner's own chat.
    socket.ws.on("CB:message", ({ attrs }: BinaryNode) => {
      if (attrs.id && attrs.recipient?.endsWith("@bot")) this.#toMetaAi.set(attrs.id, true);
    });
    // Of any type: what came while we were away is an "append".
    socket.ev.on("messages.upsert", ({ messages }) => {
      this.#reading = this.#reading.then(() => this.#read(messages, this.#listenerOn(socket, library)));
    });

    return new Promise((resolve) => {
      socket.ev.on("connection.update", ({ connection, qr, lastDisconnect }) => {
        if (qr || connection === "open") this.#failures = 0;
        if (qr) this.#report({ state: "failed", problem: NOT_LINKED, qr });
        if (connection === "open" && !this.#vault.isHolding) {
          this.socket = socket;
          this.#report({ state: "ok", handle: `+${idOf(socket.user?.id ?? "")}` });
        }
        const error = lastDisconnect?.error as { output?: { statusCode?: number } } | undefined;
        if (connection === "close") resolve(error?.output?.statusCode ?? 500);
      });
    });
  }

  async #groupInfo(socket: WASocket, group: string): Promise<GroupMetadata> {
    const metadata = this.#groups.get(group) ?? (await socket.groupMetadata(group));
    this.#groups.set(group, metadata);
    return metadata;
  }

  #listenerOn(socket: WASocket, library: Baileys): Listener {
    return {
      settings: this.#settings,
      host: this.#host,
      ownIds: [socket.user?.id, socket.user?.lid].flatMap((jid) => (jid ? idOf(jid) : [])),
      unwrap: library.normalizeMessageContent,
      phoneOf: (linkedId) => socket.signalRepository.lidMapping.getPNForLID(linkedId),
      titleOf: (group) => this.#titleOf(socket, group),
    };
  }

  /** A message is ours to lose until it is stored, so it waits for the network only at a group's first sight. */
  async #titleOf(socket: WASocket, group: string): Promise<string> {
    const key = `title:${group}`;
    const refreshed = this.#groupInfo(socket, group)
      .then(({ subject }) => subject !== this.#vault.read(key) && this.#vault.write([], { [key]: subject }))
      .catch(() => {});
    if (!this.#vault.read(key)) await settlesWithin(refreshed, TITLE_TIMEOUT_MS);
    return this.#vault.read(key) ?? group;
  }

  async #read(messages: WAMessage[], listener: Listener): Promise<void> {
    for (const message of messages.filter(({ key }) => !this.#toMetaAi.has(key.id ?? ""))) {
      try {
        const inbound = await toInbound(message, listener);
        if (!inbound?.messageId) continue;
        this.messages.set(inbound.messageId, message);
        this.#vault.write([inbound]);
      } catch (error) {
        this.#host.log.error({ err: error, messageId: message.key.id }, "skipped an unreadable WhatsApp message");
      }
    }
  }

  #report(health: ChannelHealth): void {
    if (health.problem && health.problem !== this.health.problem) this.#host.log.warn(health.problem);
    this.health = health;
  }
}
