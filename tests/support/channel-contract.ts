// What every channel must do, whatever its platform. A channel's test calls `channelContract` with a driver
// for its fake server, and gives a reason for each case that the platform cannot meet.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import type { Place } from "../../src/core/address.ts";
import type { Channel, ChannelHost, OutgoingText } from "../../src/core/channel.ts";
import { UserError } from "../../src/core/errors.ts";
import { codeBlock } from "../../src/core/markdown.ts";
import { RecordingHost } from "./channel-host.ts";

/** One chat or thread, as one person uses it. */
export interface ChatDriver {
  place: Place;
  say(text: string, options?: { mention?: boolean; replyTo?: string }): void;
  upload(name: string, content: Buffer): void;
  press(label: string): void;
  /** The bot's messages as a reader now sees them, oldest first. */
  shown(): { text: string; buttons: string[]; file?: { name: string; content: Buffer } }[];
}

export interface PlatformDriver {
  /** No reason, health report or log line may hold this. */
  secret: string;
  senderId: string;
  direct: ChatDriver;
  group: ChatDriver;
  threads: [ChatDriver, ChatDriver];
  missingPlace: Place;
  createChannel(host: ChannelHost): Channel;
  redeliverLast(): void;
  /** `throttle` asks for a wait of eight seconds. */
  failNextSend(how: "throttle" | "server-error" | "disconnect"): void;
  breakReceiving(): void;
  restoreReceiving(): void;
  revokeCredentials(): void;
  close(): Promise<void>;
}

interface Fixture {
  platform: PlatformDriver;
  host: RecordingHost;
  channel: Channel;
}

let sends = 0;

export function outgoing(markdown: string, more: Partial<OutgoingText> = {}): OutgoingText {
  return { markdown, idempotencyKey: `send-${++sends}`, ...more };
}

export async function scratchFile(name: string, content: Buffer | string) {
  const folder = await mkdtemp(join(tmpdir(), "trunkline-channel-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const path = join(folder, "upload");
  await writeFile(path, content);
  return { path, name, sizeBytes: Buffer.byteLength(content), idempotencyKey: `send-${++sends}` };
}

async function post(channel: Channel, chat: ChatDriver, message: OutgoingText): Promise<string> {
  const result = await channel.send(chat.place, message);
  if (result.status !== "sent") throw new Error(JSON.stringify(result));
  return result.messageId;
}

const textsIn = (chat: ChatDriver) => chat.shown().map((message) => message.text);
const BYTES = Buffer.from([0, 255, 13, 10, 128]);

const cases = {
  async "receives private messages in order, each under its own key"({ platform, host }) {
    const texts = ["one <b>&amp;", "two 😀\nlines", "/status"];
    for (const text of texts) platform.direct.say(text);
    const messages = await host.received(3);
    const common = { place: { chat: platform.direct.place.chat }, sender: { id: platform.senderId } };
    expect(messages).toMatchObject(texts.map((text) => ({ ...common, text, addressed: true })));
    expect(messages[0].group).toBeUndefined();
    expect(new Set(messages.map((message) => message.dedupeKey)).size).toBe(3);
  },

  async "gives a redelivered event the same key"({ platform, host }) {
    platform.direct.say("once");
    await host.received(1);
    platform.redeliverLast();
    const [first, second] = await host.received(2);
    expect(second).toEqual(first);
  },

  async "acknowledges nothing that could not be stored"({ platform, host, channel }) {
    host.diskFull = true;
    platform.direct.say("keep me");
    await expect.poll(() => host.refusedWrites).toBeGreaterThan(1);
    expect(channel.health().state).toBe("degraded");
    host.diskFull = false;
    await expect.poll(() => host.texts()).toEqual(["keep me"]);
  },

  async "catches up after a restart"({ platform, host, channel }) {
    platform.direct.say("before");
    await host.received(1);
    await channel.stop();
    platform.direct.say("while down");
    const restarted = platform.createChannel(host);
    onTestFinished(() => restarted.stop());
    restarted.start();
    await expect.poll(() => host.texts()).toEqual(["before", "while down"]);
  },

  async "is addressed in a group only by a mention or a reply"({ platform, host, channel }) {
    const answer = await post(channel, platform.group, outgoing("an answer"));
    platform.group.say("chatter");
    platform.group.say("/status", { mention: true });
    platform.group.say("why?", { replyTo: answer });
    // A reply can open a thread, and order is promised only within one place.
    const sent = ["chatter", "/status", "why?"];
    const messages = (await host.received(3)).toSorted((a, b) => sent.indexOf(a.text) - sent.indexOf(b.text));
    expect(messages).toMatchObject([
      { text: "chatter", addressed: false, group: { title: expect.any(String) } },
      { text: "/status", addressed: true },
      { text: "why?", addressed: true, quoted: { messageId: answer, text: "an answer" } },
    ]);
  },

  async "keeps threads apart"({ platform, host, channel }) {
    for (const thread of platform.threads) thread.say("here", { mention: true });
    const places = platform.threads.map((thread) => thread.place);
    expect((await host.received(2)).map((message) => message.place)).toEqual(expect.arrayContaining(places));
    await Promise.all(places.map((place, index) => channel.send(place, outgoing(`reply ${index}`))));
    expect(platform.threads.map(textsIn)).toEqual([["reply 0"], ["reply 1"]]);
    expect(platform.group.shown()).toEqual([]);
  },

  async "delivers a long reply in valid pieces with no text lost"({ platform, channel }) {
    const code = Array.from({ length: 400 }, (_, line) => `  if (a<b && c>${line}) *p = "😀";`);
    const markdown = `Unmatched **bold and <b>tags\n\n${codeBlock(code.join("\n"), "c")}\n\nThe end`;
    for (const piece of channel.split(markdown)) await post(channel, platform.direct, outgoing(piece));
    const shown = textsIn(platform.direct).join("\n");
    expect(shown.split("\n").filter((line) => line.includes("if ("))).toEqual(code);
    expect(shown).toMatch(/^Unmatched \*\*bold and <b>tags.*The end$/s);
  },

  async "edits and removes a message, and both can be repeated"({ platform, channel }) {
    const { place } = platform.direct;
    const id = await post(channel, platform.direct, outgoing("draft"));
    const sent = { status: "sent", messageId: id };
    expect(await channel.edit(place, id, outgoing("final"))).toEqual(sent);
    expect(await channel.edit(place, id, outgoing("final"))).toEqual(sent);
    expect(textsIn(platform.direct)).toEqual(["final"]);
    expect(await channel.remove(place, id)).toEqual(sent);
    expect(await channel.remove(place, id)).toEqual(sent);
    expect(platform.direct.shown()).toEqual([]);
  },

  async "turns a press into its command, and takes buttons away"({ platform, host, channel }) {
    const [chat] = platform.threads;
    const command = "/approve ".padEnd(64, "x");
    const id = await post(channel, chat, outgoing("Run it?", { buttons: [{ label: "Allow", command }] }));
    chat.press("Allow");
    expect(await host.received(1)).toMatchObject([
      { text: command, pressed: true, addressed: true, place: chat.place, sender: { id: platform.senderId } },
    ]);
    await channel.edit(chat.place, id, outgoing("Allowed"));
    expect(chat.shown()).toMatchObject([{ text: "Allowed", buttons: [] }]);
  },

  async "sends a file"({ platform, channel }) {
    const [chat] = platform.threads;
    const result = await channel.sendFile(chat.place, await scratchFile("résumé 1.bin", BYTES));
    expect(result.status).toBe("sent");
    expect(chat.shown()).toMatchObject([{ file: { name: "résumé 1.bin", content: BYTES } }]);
  },

  async "receives a file"({ platform, host, channel }) {
    platform.direct.upload("data.bin", BYTES);
    const [file] = (await host.received(1))[0].files;
    expect(file).toMatchObject({ kind: "document", name: "data.bin" });
    expect(await buffer(await channel.download(file))).toEqual(BYTES);
    await expect(channel.download({ ...file, ref: "gone" })).rejects.toBeInstanceOf(UserError);
  },

  async "classifies a failed send and does not repeat it"({ platform, channel }) {
    const results = [await channel.send(platform.missingPlace, outgoing("hello"))];
    for (const how of ["throttle", "server-error", "disconnect"] as const) {
      platform.failNextSend(how);
      results.push(await channel.send(platform.direct.place, outgoing("hello")));
    }
    expect(results).toMatchObject([
      { status: "refused" },
      { status: "throttled", retryAfterMs: 8000 },
      { status: "unknown" },
      { status: "unknown" },
    ]);
    expect(platform.direct.shown()).toEqual([]);
    expect(JSON.stringify(results)).not.toContain(platform.secret);
  },

  async "is degraded while it hears nothing, and recovers unaided"({ platform, host, channel }) {
    platform.breakReceiving();
    await expect.poll(() => channel.health()).toMatchObject({ state: "degraded", problem: expect.any(String) });
    expect(channel.health().problem).not.toContain(platform.secret);
    platform.direct.say("backlog");
    platform.restoreReceiving();
    await expect.poll(() => host.texts()).toEqual(["backlog"]);
    await expect.poll(() => channel.health().state).toBe("ok");
  },

  async "fails with a remedy when its credentials are revoked"({ platform, channel }) {
    platform.revokeCredentials();
    await expect.poll(() => channel.health()).toMatchObject({ state: "failed", problem: expect.any(String) });
    const result = await channel.send(platform.direct.place, outgoing("hello"));
    expect(result.status).toBe("refused");
    expect(JSON.stringify([result, channel.health()])).not.toContain(platform.secret);
  },
} satisfies Record<string, (fixture: Fixture) => Promise<void>>;

export function channelContract(
  startPlatform: () => Promise<PlatformDriver>,
  reasonsToSkip: Partial<Record<keyof typeof cases, string>> = {},
): void {
  for (const [name, run] of Object.entries(cases)) {
    test(name, async ({ skip }) => {
      if (reasonsToSkip[name]) skip(reasonsToSkip[name]);
      const platform = await startPlatform();
      const host = new RecordingHost();
      const channel = platform.createChannel(host);
      onTestFinished(() => channel.stop().then(() => platform.close()));
      channel.start();
      await expect.poll(() => channel.health().state).toBe("ok");

      await run({ platform, host, channel });
      expect(JSON.stringify([host.logLines, host.messages, [...host.state]])).not.toContain(platform.secret);
    });
  }
}
