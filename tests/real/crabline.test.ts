// Against servers that someone else wrote from the platforms' documentation. Its Slack has no Socket Mode.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { startDiscordServer, startSlackServer } from "@openclaw/crabline";
import { expect, onTestFinished, test } from "vitest";
import { createChannel as createDiscord } from "../../src/channels/discord/index.ts";
import { filesOf } from "../../src/channels/discord/media.ts";
import { createChannel as createSlack } from "../../src/channels/slack/index.ts";
import { outgoing, scratchFile } from "../support/channel-contract.ts";
import { RecordingHost } from "../support/channel-host.ts";

const SENT = { status: "sent" };
const BUTTONS = [{ label: "Allow", command: "/approve 1" }];

async function serve(start, options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "trunkline-crabline-"));
  const server = await start({ host: "127.0.0.1", recorderPath: join(folder, "calls.jsonl"), ...options });
  onTestFinished(() => server.close().then(() => rmSync(folder, { recursive: true })));
  return server.manifest;
}

test("Discord: receives a mention and a thread, and sends, edits, uploads and removes", async () => {
  const { baseUrl, botToken, botUserId, adminToken, endpoints, fixture } = await serve(startDiscordServer);
  const host = new RecordingHost();
  const channel = createDiscord({ apiUrl: `${baseUrl}/api`, token: botToken }, host);
  onTestFinished(() => channel.stop());
  channel.start();
  await expect.poll(() => channel.health().state).toBe("ok");

  const [senderId, thread] = ["135000000000000777", "135000000000000888"];
  const { guildId, channelId: chat } = fixture;
  for (const where of [{ channelId: chat }, { channelId: thread, parentChannelId: chat }]) {
    await fetch(endpoints.adminInboundUrl, {
      method: "POST",
      headers: { "x-crabline-admin-token": adminToken, "content-type": "application/json" },
      body: JSON.stringify({ ...where, guildId, senderId, content: `<@${botUserId}> hello` }),
    });
  }
  const heard = { text: "hello", addressed: true, sender: { id: senderId } };
  await expect.poll(() => host.messages).toMatchObject([heard, { ...heard, place: { chat, thread } }]);

  const { place, messageId: replyTo } = host.messages[1];
  const sent = await channel.send(place, outgoing("**draft**", { replyTo, buttons: BUTTONS }));
  expect(sent).toMatchObject(SENT);
  expect(await channel.edit(place, sent.messageId, outgoing("final"))).toEqual(sent);
  expect(await channel.typing(place)).toMatchObject(SENT);
  expect(await channel.remove(place, sent.messageId)).toEqual(sent);
  expect(await channel.send({ chat: senderId }, outgoing("in private"))).toMatchObject(SENT);
  for (const piece of channel.split("a_b ".repeat(2000))) {
    expect(await channel.send(place, outgoing(piece))).toMatchObject(SENT);
  }

  const upload = await channel.sendFile(place, await scratchFile("notes.txt", "some notes"));
  const headers = { authorization: `Bot ${botToken}` };
  const stored = await fetch(`${baseUrl}/api/v10/channels/${thread}/messages/${upload.messageId}`, { headers });
  const [file] = filesOf(await stored.json());
  expect(String(await buffer(await channel.download(file)))).toBe("some notes");
  expect(host.logLines.filter((line) => line.includes("failed"))).toEqual([]);
});

test("Slack: posts to a user and in a thread, and reads a rate limit", async () => {
  const chatPostMessageRateLimit = { remaining: 2, retryAfterSeconds: 7 };
  const { endpoints, botToken } = await serve(startSlackServer, { chatPostMessageRateLimit });
  const channel = createSlack({ apiUrl: endpoints.apiRoot, token: botToken, appToken: "unused" }, new RecordingHost());
  const place = { chat: "U0123456789" };
  const card = await channel.send(place, outgoing("**Run it?**", { buttons: BUTTONS }));
  expect(card).toMatchObject(SENT);
  expect(await channel.send({ ...place, thread: card.messageId }, outgoing("a reply"))).toMatchObject(SENT);
  expect(await channel.send(place, outgoing("one more"))).toEqual({ status: "throttled", retryAfterMs: 7000 });
});
