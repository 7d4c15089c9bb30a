import type { FakeBot, Update } from "./bot.ts";

export interface Person {
  id: number;
  name: string;
  isBot?: boolean;
}

export interface ChatRecord {
  info: { id: number; type: string; title?: string; first_name?: string };
  lastMessageId: number;
  topics: Set<number>;
  /** People's messages, by id. */
  said: Map<number, object>;
  movedTo?: number;
  blocked?: boolean;
}

export interface BotMessage {
  id: number;
  chat: number;
  thread?: number;
  /** What a reader sees: the text or caption after parsing. */
  text: string;
  /** Absent when it was sent as plain text. */
  html?: string;
  buttons: { label: string; data: string }[];
  file?: { kind: "photo" | "document"; name: string; content: Buffer };
  replyTo?: number;
  quiet: boolean;
  edits: number;
  deleted?: boolean;
}

interface SayOptions {
  /** The id of an earlier message, the bot's or a person's. */
  replyTo?: number;
  /** Raw fields to add to the message. */
  extra?: object;
}

interface Upload {
  kind: "photo" | "document" | "voice" | "audio" | "video";
  content: Buffer | string;
  name?: string;
  mediaType?: string;
  caption?: string;
  album?: string;
}

function entitiesIn(text: string) {
  return [...text.matchAll(/(?<!\S)(?:\/\w+(?:@\w+)?|@\w+)/g)].map((match) => ({
    type: match[0].startsWith("/") ? "bot_command" : "mention",
    offset: match.index,
    length: match[0].length,
  }));
}

/** One chat, or one topic of it, as one person uses it. */
export class FakeChat {
  readonly thread?: number;
  readonly #bot: FakeBot;
  readonly #record: ChatRecord;
  readonly #person: Person;

  constructor(bot: FakeBot, record: ChatRecord, person: Person, thread?: number) {
    this.#bot = bot;
    this.#record = record;
    this.#person = person;
    this.thread = thread;
  }

  get id(): number {
    return this.#record.info.id;
  }

  as(person: Person): FakeChat {
    return new FakeChat(this.#bot, this.#record, person, this.thread);
  }

  topic(thread: number): FakeChat {
    this.#record.topics.add(thread);
    return new FakeChat(this.#bot, this.#record, this.#person, thread);
  }

  say(text: string, { replyTo, extra }: SayOptions = {}): Update {
    return this.post({ text, entities: entitiesIn(text), ...this.#replyFields(replyTo), ...extra });
  }

  upload({ kind, content, name, mediaType, caption, album }: Upload): Update {
    const fileId = `file-${this.#bot.files.size}`;
    this.#bot.files.set(fileId, Buffer.from(content));
    const file = { file_id: fileId, file_size: Buffer.byteLength(content) };
    const thumbnail = { file_id: "thumbnail", width: 90, height: 90 };
    const photo = [thumbnail, { ...file, width: 1280, height: 1280 }];
    return this.post({
      [kind]: kind === "photo" ? photo : { ...file, file_name: name, mime_type: mediaType },
      caption,
      caption_entities: caption && entitiesIn(caption),
      media_group_id: album,
    });
  }

  /** A message made of raw fields, such as a sticker or a service message. */
  post(fields: object): Update {
    const id = ++this.#record.lastMessageId;
    const message = { ...this.#envelope(id), from: this.#user(), ...this.#topicRoot(), ...fields };
    this.#record.said.set(id, message);
    return this.#bot.push({ message });
  }

  /** Pass a message read earlier to press a button that has since been removed. */
  press(label: string, message?: BotMessage): Update {
    const target = message ?? this.messages().findLast((m) => m.buttons.some((b) => b.label === label));
    const button = target?.buttons.find((candidate) => candidate.label === label);
    if (!button) throw new Error(`No "${label}" button in ${JSON.stringify(this.messages())}`);
    const id = `press-${this.#bot.nextUpdateId}`;
    this.#bot.unansweredPresses.add(id);
    const query = { id, from: this.#user(), message: this.#asTelegram(target), data: button.data };
    return this.#bot.push({ callback_query: query });
  }

  /** Copies of the bot's messages here as they now stand, oldest first. */
  messages(): BotMessage[] {
    return this.#bot.sent
      .filter((message) => message.chat === this.id && message.thread === this.thread && !message.deleted)
      .map((message) => ({ ...message }));
  }

  texts(): string[] {
    return this.messages().map((message) => message.text);
  }

  blockBot(): void {
    this.#record.blocked = true;
  }

  /** The group becomes a supergroup with a new id. */
  migrate(newId: number): FakeChat {
    const moved = this.#bot.group(newId, this.#person, this.#record.info.title);
    this.#record.movedTo = newId;
    this.post({ migrate_to_chat_id: newId });
    moved.post({ migrate_from_chat_id: this.id });
    return moved;
  }

  #user() {
    return { id: this.#person.id, is_bot: this.#person.isBot ?? false, first_name: this.#person.name };
  }

  #envelope(id: number) {
    const topic = this.thread && { message_thread_id: this.thread, is_topic_message: true };
    return { message_id: id, date: Math.floor(Date.now() / 1000), chat: this.#record.info, ...topic };
  }

  #asTelegram(message: BotMessage) {
    return { ...this.#envelope(message.id), from: this.#bot.user, text: message.text };
  }

  /** In a topic, a message that answers nothing arrives as a reply to the topic's creation, here by the bot. */
  #topicRoot() {
    if (!this.thread) return {};
    const created = { from: this.#bot.user, forum_topic_created: { name: "Topic" } };
    return { reply_to_message: { ...this.#envelope(this.thread), ...created } };
  }

  /** A plain reply chain carries a thread id too, though it is no topic. */
  #replyFields(id?: number) {
    if (id === undefined) return {};
    const own = this.messages().find((message) => message.id === id);
    const original = own ? this.#asTelegram(own) : this.#record.said.get(id);
    return { reply_to_message: original, message_thread_id: this.thread ?? id };
  }
}
