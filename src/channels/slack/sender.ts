import { readFile, stat } from "node:fs/promises";
import type { KnownBlock, WebClient } from "@slack/web-api";
import type { Place } from "../../core/address.ts";
import type { OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { classifyFailure, refusalOf } from "./client.ts";
import { slackMrkdwn } from "./dialect.ts";

/** Slack takes ten times this, but its client holds the whole file in memory. */
export const MAX_FILE_BYTES = 100 * 1024 * 1024;
/** What one section holds. Any piece may be the one that gets the buttons, and so needs a section. */
const MAX_TEXT = 3000;
const MAX_LABEL = 75;
const MAX_BUTTONS = 25;
const USER_ID = /(?:^|\.)([UW][A-Z0-9]+)$/;

const render = (markdown: string) => renderMarkdown(markdown, slackMrkdwn);

export function split(markdown: string): string[] {
  return splitMarkdown(markdown, { max: MAX_TEXT, measure: (piece) => render(piece).length });
}

/** One attempt at each call: waiting and trying again are the outbox's job. */
export class Sender {
  readonly #web: WebClient;
  readonly #uploads: WebClient;
  readonly #privateChannels = new Map<string, string>();

  constructor(web: WebClient, uploads: WebClient) {
    this.#web = web;
    this.#uploads = uploads;
  }

  send(place: Place, message: OutgoingText): Promise<SendResult> {
    // A preview would have Slack fetch any address that an agent was tricked into writing.
    const options = { thread_ts: place.thread, unfurl_links: false, unfurl_media: false };
    return this.#attempt(place, async (channel) => {
      return (await this.#web.chat.postMessage({ channel, ...bodyOf(message), ...options })).ts;
    });
  }

  edit(place: Place, ts: string, message: OutgoingText): Promise<SendResult> {
    return this.#attempt(place, async (channel) => {
      // Unlike a post, an edit is by default read as if a person had typed it.
      return (await this.#web.chat.update({ channel, ts, ...bodyOf(message), parse: "none" })).ts;
    });
  }

  remove(place: Place, ts: string): Promise<SendResult> {
    return this.#attempt(place, async (channel) => {
      await this.#web.chat.delete({ channel, ts }).catch((error: unknown) => {
        if (refusalOf(error) !== "message_not_found") throw error;
      });
      return ts;
    });
  }

  markSeen(place: Place, timestamp: string): Promise<SendResult> {
    return this.#attempt(place, async (channel) => {
      await this.#web.reactions.add({ channel, timestamp, name: "eyes" });
      return timestamp;
    });
  }

  async sendFile(place: Place, file: OutgoingFile): Promise<SendResult> {
    const stats = await stat(file.path).catch(() => undefined);
    if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
    if (stats.size === 0) return { status: "refused", reason: "Slack takes no empty files." };
    if (stats.size > MAX_FILE_BYTES) return { status: "refused", reason: "Files of up to 100 MB can go to Slack." };
    const [caption] = split(file.caption ?? "");
    return this.#attempt(place, async (channel) => {
      const destination = place.thread ? { channel_id: channel, thread_ts: place.thread } : { channel_id: channel };
      const upload = {
        file: await readFile(file.path),
        filename: file.name,
        initial_comment: caption && render(caption),
      };
      // Slack makes the message later, so there is only the file's id to give.
      return (await this.#uploads.filesUploadV2({ ...destination, ...upload })).files[0]?.files?.[0]?.id;
    });
  }

  async #attempt({ chat }: Place, call: (channel: string) => Promise<string | undefined>): Promise<SendResult> {
    try {
      return { status: "sent", messageId: (await call(await this.#channelOf(chat))) ?? "" };
    } catch (error) {
      return classifyFailure(error);
    }
  }

  async #channelOf(chat: string): Promise<string> {
    const users = USER_ID.exec(chat)?.[1];
    if (!users) return chat;
    const channel = this.#privateChannels.get(chat) ?? (await this.#web.conversations.open({ users })).channel?.id;
    if (channel) this.#privateChannels.set(chat, channel);
    return channel ?? chat;
  }
}

/** Without `verbatim` and `link_names`, Slack could turn a plain "@here" into a mention. No blocks clears old buttons. */
function bodyOf({ markdown, buttons = [] }: OutgoingText) {
  const text = render(markdown);
  const elements = buttons.slice(0, MAX_BUTTONS).map(({ label, command }, index) => ({
    type: "button" as const,
    action_id: `button-${index}`,
    text: { type: "plain_text" as const, text: clip(label, MAX_LABEL) },
    value: command,
  }));
  const blocks: KnownBlock[] = [
    { type: "section", text: { type: "mrkdwn", text, verbatim: true } },
    { type: "actions", elements },
  ];
  return { text, blocks: elements.length > 0 ? blocks : [], link_names: false };
}
