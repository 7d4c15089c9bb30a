import { readFile } from "node:fs/promises";
import type { KnownBlock, WebClient } from "@slack/web-api";
import type { Place } from "../../core/address.ts";
import type { OutgoingText } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { attempt, Failure, type Sender } from "../failure.ts";
import { escapeHtml, plainText } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { Recent } from "../recent.ts";
import { errorCodeOf, explain } from "./client.ts";
import { richTextOf } from "./rich-text.ts";

const MAX_TEXT = 3000;
/** Slack states no limit for blocks, and has been seen to refuse them from about 13,000 characters. */
const MAX_BLOCK_BYTES = 9000;
const MAX_LABEL = 75;
const MAX_BUTTONS = 25;
const USER_ID = /(?:^|\.)([UW][A-Z0-9]+)$/;

/** What a notification shows. Every mention is written between angle brackets, so this also defuses `<!channel>`. */
const summaryOf = (markdown: string) => escapeHtml(renderMarkdown(markdown, plainText));

function measure(markdown: string): number {
  const blockShare = Buffer.byteLength(JSON.stringify(richTextOf(markdown))) / MAX_BLOCK_BYTES;
  return Math.max(summaryOf(markdown).length, blockShare * MAX_TEXT);
}

export const split = (markdown: string) => splitMarkdown(markdown, { max: MAX_TEXT, measure });

export function createSender(web: WebClient, uploads: WebClient): Sender {
  const privateChannels = new Recent<string>();

  async function channelOf(chat: string): Promise<string> {
    const users = USER_ID.exec(chat)?.[1];
    if (!users) return chat;
    const channel = privateChannels.get(chat) ?? (await web.conversations.open({ users })).channel?.id;
    if (channel) privateChannels.set(chat, channel);
    return channel ?? chat;
  }

  function inChannel({ chat }: Place, call: (channel: string) => Promise<string | undefined>) {
    return attempt(explain, async () => call(await channelOf(chat)));
  }

  return {
    traits: {
      buttons: true,
      // Slack allows about fifty edits a minute in the whole workspace.
      editIntervalMs: { direct: 2000, group: 3000 },
      // A bot cannot show that it is typing.
      typingIntervalMs: Number.POSITIVE_INFINITY,
      // Slack takes ten times this, but its client holds the whole file in memory.
      maxFileBytes: 100 * 2 ** 20,
      promptNote: "Slack keeps a message that starts with a slash, so people send a command with a space before it.",
    },
    split,
    send: (place, message) =>
      inChannel(place, async (channel) => {
        // A preview would have Slack fetch any address that an agent was tricked into writing.
        const options = { thread_ts: place.thread, unfurl_links: false, unfurl_media: false };
        return (await formatted(message, (body) => web.chat.postMessage({ channel, ...body, ...options }))).ts;
      }),
    // Unlike a post, an edit is by default read as if a person had typed it.
    edit: (place, ts, message) =>
      inChannel(place, async (channel) => {
        await formatted(message, (body) => web.chat.update({ channel, ts, ...body, parse: "none" }));
        return ts;
      }),
    remove: (place, ts) =>
      inChannel(place, async (channel) => {
        await web.chat.delete({ channel, ts }).catch((error: unknown) => {
          if (errorCodeOf(error) !== "message_not_found") throw error;
        });
        return ts;
      }),
    markSeen: (place, timestamp) =>
      inChannel(place, (channel) => web.reactions.add({ channel, timestamp, name: "eyes" }).then(() => timestamp)),
    probe: (place) =>
      inChannel(place, async (channel) => {
        const isOutside = (await web.conversations.info({ channel })).channel?.is_member === false;
        if (isOutside) throw new Failure("The bot is not in that channel", { verdict: "refused" });
        return "";
      }),
    sendFile: (place, { path, name: filename, sizeBytes, caption = "" }) =>
      inChannel(place, async (channel) => {
        if (sizeBytes === 0) throw new Failure("Slack takes no empty files", { verdict: "refused" });
        const destination = place.thread ? { channel_id: channel, thread_ts: place.thread } : { channel_id: channel };
        const [comment] = split(caption);
        const upload = { file: await readFile(path), filename, blocks: comment ? [plainBlockOf(comment)] : undefined };
        // Slack makes the message later, so there is only the file's id to give.
        return (await uploads.filesUploadV2({ ...destination, ...upload })).files[0]?.files?.[0]?.id;
      }),
  };
}

function plainBlockOf(markdown: string): KnownBlock {
  return { type: "section", text: { type: "plain_text", text: renderMarkdown(markdown, plainText), emoji: false } };
}

/** Sends as rich text, and as plain text if Slack refuses that: its rules for links are not published. */
function formatted<Reply>(message: OutgoingText, call: (body: ReturnType<typeof bodyOf>) => Promise<Reply>) {
  const body = bodyOf(message);
  return call(body).catch((error: unknown) => {
    if (!["invalid_blocks", "msg_blocks_too_long"].includes(errorCodeOf(error) ?? "")) throw error;
    return call({ ...body, blocks: body.blocks.with(0, plainBlockOf(message.markdown)) });
  });
}

/** Without `link_names`, Slack could turn a plain "@here" in the summary into a mention. */
export function bodyOf({ markdown, buttons = [] }: OutgoingText) {
  const elements = buttons.slice(0, MAX_BUTTONS).map(({ label, command }, index) => ({
    type: "button" as const,
    action_id: `button-${index}`,
    text: { type: "plain_text" as const, text: clip(label, MAX_LABEL) },
    value: command,
  }));
  const blocks: KnownBlock[] = [richTextOf(markdown)];
  if (elements.length > 0) blocks.push({ type: "actions", elements });
  return { text: summaryOf(markdown), blocks, link_names: false };
}
