// Turns Slack's messages and button presses into the gateway's messages.
import type { WebClient } from "@slack/web-api";
import type { ChannelHost, InboundMessage } from "../../core/channel.ts";
import { asForwarded, followThread, type Heard, isButtonCommand } from "../inbound.ts";
import { Recent } from "../recent.ts";
import { filesOf, type SlackFile } from "./media.ts";

/** The fields that events and history have in common. */
export interface SlackMessage {
  ts: string;
  thread_ts?: string;
  subtype?: string;
  text?: string;
  user?: string;
  team?: string;
  user_team?: string;
  bot_id?: string;
  username?: string;
  parent_user_id?: string;
  files?: SlackFile[];
  attachments?: { is_share?: boolean; author_name?: string; text?: string; ts?: string }[];
}

export interface Press {
  user: { id: string; team_id?: string; username?: string };
  channel?: { id: string };
  message?: SlackMessage;
  actions?: { value?: string; action_ts: string }[];
}

interface Self {
  userId?: string;
  botId?: string;
  teamId?: string;
}

/** The others are edits, deletions and notices. */
const SPOKEN = [undefined, "file_share", "thread_broadcast", "bot_message", "me_message"];
const USER_MENTION = /<@(\w+)(?:\|[^<>]*)?>([,:]? ?)/g;

function unescapeText(text: string): string {
  const spellOut = (_tag: string, target: string, label?: string) => {
    if (target.startsWith("#")) return `#${label || target.slice(1)}`;
    if (target.startsWith("!")) return label ?? `@${target.slice(1)}`;
    // Slack makes a link of anything like an address, such as `setup.py`, with what was typed as its label.
    const wasTyped = target.replace(/^(https?:\/\/|mailto:|tel:)/, "") === label || target === label;
    return label && !wasTyped ? `${label} (${target})` : label || target;
  };
  const plain = text.replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, spellOut);
  return plain.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

export class Translator {
  self: Self = {};
  readonly #web: WebClient;
  readonly #host: ChannelHost;
  readonly #names = new Recent<string>();

  constructor(web: WebClient, host: ChannelHost) {
    this.#web = web;
    this.#host = host;
  }

  /** Undefined for our own messages, and for what nobody said. */
  async fromMessage(channel: string, raw: SlackMessage): Promise<Heard | undefined> {
    const { ts, thread_ts: threadTs, user, bot_id: botId, text = "" } = raw;
    const author = user ?? botId;
    const isOurs = author === this.self.userId || (botId && botId === this.self.botId);
    if (!author || isOurs || !SPOKEN.includes(raw.subtype)) return undefined;

    const name = raw.username ?? (await this.#nameOf(author));
    const sender = { id: this.#idOf(author, raw.user_team ?? raw.team), name, isBot: botId ? true : undefined };
    const mentioned = [...text.matchAll(USER_MENTION)].map(([, id]) => id);
    const mentionsUs = mentioned.includes(this.self.userId);
    const shared = raw.attachments?.find((attachment) => attachment.is_share);
    // The answer to a mention in a channel starts a thread under it.
    const thread = threadTs ?? (mentionsUs && !isPrivate(channel) ? ts : undefined);
    const forwarded = shared && asForwarded(shared.ts ?? ts, unescapeText(shared.text ?? ""), shared.author_name);
    const message: InboundMessage = {
      ...(await this.#where(channel, sender.id, thread)),
      dedupeKey: `${channel}:${ts}`,
      messageId: ts,
      sender,
      addressed: isPrivate(channel) || mentionsUs,
      text: (await this.#readable(text)) || (forwarded?.text ?? ""),
      quoted: forwarded?.quoted,
      files: filesOf(raw.files),
    };
    if (!message.text && !message.files) return undefined;
    return followThread(this.#host, message, {
      namesOthers: mentioned.some((id) => id !== this.self.userId),
      starter: () => this.#starterOf(channel, raw, message.addressed),
    });
  }

  async fromPress({ user, channel, message, actions }: Press): Promise<InboundMessage | undefined> {
    const [action] = actions ?? [];
    if (!channel || !isButtonCommand(action?.value)) return undefined;
    const sender = { id: this.#idOf(user.id, user.team_id), name: await this.#nameOf(user.id) };
    // A card that has been given replies is the head of a thread, and still stands outside it.
    const thread = message?.thread_ts === message?.ts ? undefined : message?.thread_ts;
    const where = await this.#where(channel.id, sender.id, thread);
    const dedupeKey = `press:${user.id}:${action.action_ts}`;
    return { ...where, dedupeKey, sender, addressed: true, text: action.value, pressed: true };
  }

  async #starterOf(channel: string, raw: SlackMessage, wanted: boolean) {
    const { ts, thread_ts: threadTs, parent_user_id: parent } = raw;
    const isOurs = parent === this.self.userId;
    if (!threadTs || threadTs === ts || !(isOurs || wanted)) return undefined;
    const thread = await this.#web.conversations.replies({ channel, ts: threadTs, limit: 1 }).catch(() => undefined);
    const { user = "Unknown", text } = thread?.messages?.[0] ?? {};
    if (!text) return { isOurs, quote: undefined };
    const quote = { messageId: threadTs, author: await this.#nameOf(user), text: await this.#readable(text) };
    return { isOurs, quote };
  }

  /** A user's id is promised to be unique only within a workspace, and a shared channel spans several. */
  #idOf(user: string, team = this.self.teamId): string {
    return team === this.self.teamId ? user : `${team}.${user}`;
  }

  /** A private chat goes by its user's id, so that it has one address whoever writes first. */
  async #where(channel: string, senderId: string, thread?: string): Promise<Pick<InboundMessage, "place" | "group">> {
    if (isPrivate(channel)) return { place: { chat: senderId, thread } };
    const lookUp = async () => (await this.#web.conversations.info({ channel })).channel?.name;
    return { place: { chat: channel, thread }, group: { title: `#${await this.#cached(channel, lookUp)}` } };
  }

  /** Trimmed, since a leading space is how people get `/status` past Slack's own commands. */
  async #readable(text: string): Promise<string> {
    const mentioned = new Set(Array.from(text.matchAll(USER_MENTION), ([, id = ""]) => id));
    await Promise.all([...mentioned].map((id) => this.#nameOf(id)));
    const named = text.replace(USER_MENTION, (_mention, id: string, separator: string) =>
      id === this.self.userId ? "" : `@${this.#names.get(id) ?? id}${separator}`,
    );
    return unescapeText(named).trim();
  }

  #nameOf(user: string): Promise<string> {
    return this.#cached(user, async () => {
      const { profile, real_name: realName, name } = (await this.#web.users.info({ user })).user ?? {};
      return profile?.display_name || realName || name;
    });
  }

  /** Names are for display only, so an id will do where one cannot be had. */
  async #cached(id: string, lookUp: () => Promise<string | undefined>): Promise<string> {
    const name = this.#names.get(id) ?? (await lookUp().catch(() => undefined));
    if (name) this.#names.set(id, name);
    return name ?? id;
  }
}

function isPrivate(channel: string): boolean {
  return channel.startsWith("D");
}
