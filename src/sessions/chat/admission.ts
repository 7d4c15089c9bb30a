import { principalOf, userWithIdentity } from "../../access/users.ts";
import { type Account, listAccounts } from "../../config/accounts.ts";
import type { Config } from "../../config/config.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import type { Address } from "../../core/address.ts";
import type { ChannelDirectory, InboundMessage } from "../../core/channel.ts";
import { publicMessage, systemCode, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { escapeMarkdown } from "../../core/markdown.ts";
import type { Origin } from "../../core/turn.ts";
import type { Store } from "../../store/store.ts";
import type { Courier } from "../delivery/courier.ts";
import type { Outbox } from "../delivery/outbox.ts";
import type { Intake } from "../intake.ts";
import type { Executor } from "../run/executor.ts";
import { groupScope } from "../scope.ts";
import type { SessionRecords } from "../session-records.ts";
import type { Transcript } from "../transcript.ts";
import type { Bindings } from "./bindings.ts";
import type { Contacts } from "./contacts.ts";
import type { InboxItem } from "./inbox.ts";
import type { Strangers } from "./strangers.ts";

interface AdmissionParts {
  store: Store;
  config: LiveConfig;
  sessions: SessionRecords;
  transcript: Transcript;
  intake: Intake;
  executor: Executor;
  bindings: Bindings;
  channels: ChannelDirectory;
  contacts: Contacts;
  strangers: Strangers;
  outbox: Outbox;
  courier: Courier;
  log: Logger;
}

function isForUs({ policy }: Account, message: InboundMessage): boolean {
  if (!message.group) return policy.dm !== "off";
  return policy.group === "all" || (policy.group === "mention-required" && message.addressed);
}

/** Any of a sender's ids may be the listed one. If one of them is blocked, the sender is. */
function identify(config: Config, { channel }: Address, { sender }: InboundMessage) {
  const listed = [sender.id, ...(sender.aliases ?? [])].flatMap((id) => {
    const identity = `${channel}:${id}`;
    const userId = userWithIdentity(config, identity);
    return userId === undefined ? [] : { identity, userId };
  });
  const blocked = listed.find(({ userId }) => config.users.get(userId)?.blocked);
  return blocked ?? listed[0] ?? { identity: `${channel}:${sender.id}`, userId: undefined };
}

function originOf(address: Address, { messageId, sender, group, quoted, pressed }: InboundMessage): Origin {
  return { source: address.channel, address, messageId, senderName: sender.name, group, quoted, pressed };
}

/** For a chat message: who sent it, whether they may, and which session it belongs to. */
export class ChatAdmission {
  readonly #parts: AdmissionParts;

  constructor(parts: AdmissionParts) {
    this.#parts = parts;
  }

  async handle(item: InboxItem): Promise<void> {
    try {
      await this.#admit(item);
    } catch (error) {
      // The inbox keeps the message and tries again once the store works.
      if (systemCode(error)?.startsWith("SQLITE_")) throw error;
      if (!(error instanceof UserError)) this.#parts.log.error({ err: error }, "A message could not be admitted");
      const markdown = escapeMarkdown(this.#parts.config.redactor.hide(publicMessage(error)));
      this.#parts.outbox.add(item.address, { type: "text", markdown, replyTo: item.message.messageId });
    }
  }

  chatMoved(from: Address, toChat: string): void {
    const { store, sessions, transcript } = this.#parts;
    const scopes = [groupScope(from), groupScope({ ...from, chat: toChat })] as const;
    store.transaction(() => {
      sessions.moveChat(from, toChat);
      transcript.moveScope(...scopes);
      sessions.moveScope(...scopes);
    });
  }

  async #admit({ id, address, message }: InboxItem): Promise<void> {
    const { store, config, intake, executor, contacts, strangers, courier, bindings, channels, log } = this.#parts;
    config.refresh();
    const account = listAccounts(config.current).find(
      ({ channel, id: name }) => channel === address.channel && name === address.account,
    );
    if (!account || !isForUs(account, message)) return;

    const { identity, userId } = identify(config.current, address, message);
    const sender = userId === undefined ? undefined : principalOf(config.current, userId);
    if (!sender) {
      log.info({ identity }, userId ? "Ignored a blocked user" : "Refused a sender who is not listed");
      if (!userId) strangers.meet(account, address, message);
      return;
    }
    if (message.files?.length) throw new UserError("invalid", "Files cannot be read here. Send text.");
    if (!message.text.trim()) return;

    const origin = { ...originOf(address, message), instructions: channels.find(address)?.traits.promptNote };
    const turn = store.transaction(() => {
      if (!message.group) contacts.remember(identity, address);
      const session = bindings.sessionAt(account, address, message, sender);
      return intake.submit({ session, sender, text: message.text, origin, key: `inbox:${id}` });
    });
    const { messageId } = message;
    if (turn.kind === "prompt" && messageId)
      courier.signal(address, (channel) => channel.markSeen?.(address, messageId));
    // The next message must see what this command changes, such as the session that /new attaches.
    if (!executor.waitsInQueue(turn)) await intake.outcome(turn.id);
  }
}
