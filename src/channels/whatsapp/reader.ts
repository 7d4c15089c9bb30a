import type { BinaryNode, GroupMetadata, proto, WAMessage, WASocket } from "baileys";
import type { WhatsAppSettings } from "../../config/schema/whatsapp.ts";
import { settlesWithin } from "../../core/async.ts";
import type { ChannelHost } from "../../core/channel.ts";
import { unlessUnreadable } from "../inbound.ts";
import { Recent } from "../recent.ts";
import type { Vault } from "./auth.ts";
import { idOf, isGroup, isOurs } from "./ids.ts";
import { toInbound } from "./inbound.ts";
import type { Baileys } from "./library.ts";

const TITLE_TIMEOUT_MS = 5000;

interface ReaderParts {
  socket: WASocket;
  library: Baileys;
  settings: WhatsAppSettings;
  host: ChannelHost;
  vault: Vault;
  messages: Map<string, WAMessage>;
  groupInfo(group: string): Promise<GroupMetadata>;
}

/**
 * Stores what arrives on one socket. Baileys sends WhatsApp its receipt first and announces a message later, up to
 * 30 seconds later after connecting. Between decrypting and the receipt it makes one call that we can see, to its
 * cache of recent messages, so a message is stored there.
 */
export class Reader {
  finished = Promise.resolve();
  readonly #parts: ReaderParts;
  /** By id. Null where two stanzas claim one id: their senders choose it, and must not be mixed up. */
  readonly #stanzas = new Recent<BinaryNode["attrs"] | null>();
  readonly #toMetaAi = new Recent<true>();
  readonly #taken = new WeakSet<proto.IMessage>();
  #waiting = 0;

  constructor(parts: ReaderParts) {
    this.#parts = parts;
    const { ws, ev, messageRetryManager: cache } = parts.socket;
    ws.on("CB:message", ({ attrs }: BinaryNode) => {
      const { id = "", recipient } = attrs;
      this.#stanzas.set(id, this.#stanzas.has(id) ? null : attrs);
      // Baileys files what the owner asks Meta AI under the owner's own chat.
      if (recipient?.endsWith("@bot")) this.#toMetaAi.set(id, true);
    });
    if (cache) {
      const remember = cache.addRecentMessage.bind(cache);
      cache.addRecentMessage = (chat, id, content) => {
        this.#decrypted(id, content);
        remember(chat, id, content);
      };
    }
    // Of any type: what came while we were away is an "append". A resend from the phone comes only this way.
    ev.on("messages.upsert", ({ messages }) => {
      for (const message of messages) this.#take(message);
    });
  }

  #decrypted(id: string, content: proto.IMessage): void {
    const { socket, library } = this.#parts;
    const attrs = this.#stanzas.get(id);
    if (!attrs || !socket.user || isOurs(id)) return;
    const { id: ownId, lid = "" } = socket.user;
    // Baileys has just decoded the same stanza, so this cannot fail.
    const message = {
      ...library.decodeMessageNode({ tag: "message", attrs }, ownId, lid).fullMessage,
      message: content,
    };
    library.cleanMessage(message, ownId, lid);
    this.#take(message);
  }

  /** At once, except at a group's first sight: its title decides its route, and has to be asked for. */
  #take(message: WAMessage): void {
    const { key, message: content } = message;
    if (!content || this.#taken.has(content) || this.#toMetaAi.has(key.id ?? "")) return;
    this.#taken.add(content);
    const chat = idOf(key.remoteJid ?? "");
    const titled = isGroup(chat) ? this.#refreshTitle(chat) : undefined;
    const isNewGroup = titled && !this.#parts.vault.read(`title:${chat}`);
    if (titled && (isNewGroup || this.#waiting > 0)) {
      this.#waiting++;
      this.finished = this.finished.then(async () => {
        if (isNewGroup) await titled;
        this.#store(message);
        this.#waiting--;
      });
    } else {
      this.#store(message);
    }
  }

  #refreshTitle(group: string): Promise<boolean> {
    const { vault, groupInfo } = this.#parts;
    const key = `title:${group}`;
    const save = ({ subject }: GroupMetadata) => subject !== vault.read(key) && vault.write([], { [key]: subject });
    return settlesWithin(groupInfo(group).then(save), TITLE_TIMEOUT_MS);
  }

  #store(message: WAMessage): void {
    const { socket, library, settings, host, vault, messages } = this.#parts;
    const inbound = unlessUnreadable(host, () =>
      toInbound(message, {
        settings,
        host,
        ownIds: [socket.user?.id, socket.user?.lid].flatMap((jid) => (jid ? idOf(jid) : [])),
        unwrap: library.normalizeMessageContent,
        // Where Baileys keeps it. Its own look-up would make us wait.
        phoneOf: (linkedId) => JSON.parse(vault.read(`lid-mapping:${linkedId.replace("@lid", "_reverse")}`) ?? "null"),
        titleOf: (group) => vault.read(`title:${group}`) ?? group,
      }),
    );
    if (!inbound?.messageId) return;
    messages.set(inbound.messageId, message);
    vault.write([inbound]);
  }
}
