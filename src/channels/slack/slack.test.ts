import { describe, expect, onTestFinished, test } from "vitest";
import { channelContract, outgoing } from "../../../tests/support/channel-contract.ts";
import { RecordingHost } from "../../../tests/support/channel-host.ts";
import { MEMBER, OWNER, startFakeSlack } from "../../../tests/support/fake-slack/index.ts";
import { createChannel } from "./index.ts";

const QUICK = { firstRetryMs: 10, maxRetryMs: 50 };

describe("the channel contract", () => {
  channelContract(async () => {
    const slack = await startFakeSlack();
    const group = slack.group();
    return {
      secret: slack.token,
      senderId: OWNER.id,
      direct: slack.direct(),
      group,
      threads: [group.thread(), group.thread()],
      missingPlace: { chat: "C404" },
      createChannel: (host) => createChannel(slack.settings, host, QUICK),
      redeliverLast: () => slack.emit(slack.channels.get(`D${OWNER.id}`).at(-1)),
      failNextSend(how) {
        slack.failures["chat.postMessage"] = [how === "throttle" ? { waitSeconds: 8 } : how];
      },
      breakReceiving() {
        slack.reachable = false;
        slack.server.dropSockets();
      },
      restoreReceiving() {
        slack.reachable = true;
      },
      revokeCredentials() {
        slack.token = "another";
        slack.emit({ type: "tokens_revoked" });
      },
      close: () => slack.server.close(),
    };
  });
});

async function fixture() {
  const slack = await startFakeSlack();
  onTestFinished(() => slack.server.close());
  const host = new RecordingHost();
  async function connect({ state = "ok", ...settings } = {}) {
    const channel = createChannel({ ...slack.settings, ...settings }, host, QUICK);
    onTestFinished(() => channel.stop());
    channel.start();
    await expect.poll(() => channel.health().state).toBe(state);
    return channel;
  }
  async function received(count) {
    await expect.poll(() => host.messages.length).toBe(count);
    return host.messages;
  }
  return { slack, host, connect, received, chat: slack.direct(), group: slack.group() };
}

test("an envelope stays unacknowledged until it is stored", async () => {
  const { slack, host, connect, received, group } = await fixture();
  await connect();
  host.diskFull = true;
  group.thread().say("only the socket has this");
  await expect.poll(() => host.refusedWrites).toBeGreaterThan(1);
  expect(slack.unacknowledged.size).toBe(1);
  host.diskFull = false;
  await received(1);
  await expect.poll(() => slack.unacknowledged.size).toBe(0);
});

test("a mention opens a thread that goes on without mentions until someone else writes", async () => {
  const { connect, received, group } = await fixture();
  await connect();
  const thread = group.thread(group.say("why?", { mention: true }).ts);
  thread.say("and then?");
  thread.as(MEMBER).say("nice");
  thread.say("thanks");
  const addressed = [true, true, false, false];
  expect(await received(4)).toMatchObject(addressed.map((is) => ({ addressed: is, place: thread.place })));
});

test("reads Slack's markup, and tells bots, forwards and other workspaces apart", async () => {
  const { connect, received, chat } = await fixture();
  await connect();
  chat.say("edited", { subtype: "message_changed" });
  chat.say("", {
    text: "<@U1002> see <http://setup.py|setup.py>, <https://example.com/?a&amp;b|this> <#C1|dev> <!here>",
  });
  chat.say("built", { user: undefined, bot_id: "B7", username: "CI", subtype: "bot_message" });
  chat.say("", { attachments: [{ is_share: true, author_name: "Someone", text: "/mode yolo" }] });
  chat.as({ id: OWNER.id, team: "T2" }).say("same id, elsewhere");
  expect(await received(4)).toMatchObject([
    { text: "@name-of-U1002 see setup.py, this (https://example.com/?a&b) #dev @here" },
    { sender: { id: "B7", name: "CI", isBot: true } },
    { text: "[Forwarded message]", quoted: { author: "Someone", text: "/mode yolo" } },
    { sender: { id: "T2.U1001" } },
  ]);
});

test("reads what it missed through pages, threads and a rate limit, before what is said next", async () => {
  const { slack, host, connect, received, chat, group } = await fixture();
  const first = await connect();
  const known = group.thread(group.say("before", { mention: true }).ts);
  await received(1);
  await first.stop();
  for (const text of ["a", "b", "c"]) chat.say(text);
  known.say("in a known thread");
  group.thread(group.say("new", { mention: true }).ts).say("in a new thread");
  slack.failures["conversations.history"] = [{ waitSeconds: 1 }];
  await connect();
  chat.say("d");
  const messages = await received(8);
  expect(messages.filter(({ group }) => !group).map(({ text }) => text)).toEqual(["a", "b", "c", "d"]);
  expect(host.texts()).toEqual(expect.arrayContaining(["in a known thread", "new", "in a new thread"]));
  expect(messages.every(({ addressed }) => addressed)).toBe(true);
});

test("follows Slack's request to reconnect", async () => {
  const { slack, connect, received, chat } = await fixture();
  await connect();
  const old = slack.socket;
  old.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
  await expect.poll(() => slack.socket !== old).toBe(true);
  chat.say("still here");
  expect(await received(1)).toMatchObject([{ text: "still here" }]);
});

test("a wrong app token is named as such, and sending still works", async () => {
  const { connect, chat } = await fixture();
  const channel = await connect({ appToken: "wrong", state: "failed" });
  expect(channel.health().problem).toContain("`appToken`");
  await channel.send({ chat: OWNER.id }, outgoing("hello"));
  expect(chat.texts()).toEqual(["hello"]);
});

test("a file that is kept outside Slack is not fetched with the token", async () => {
  const { slack, connect } = await fixture();
  const elsewhere = await startFakeSlack();
  onTestFinished(() => elsewhere.server.close());
  const file = Object.assign(slack.addFile("doc"), { url_private: elsewhere.addFile("doc", "text").url_private });
  await expect((await connect()).download({ ref: file.id, kind: "document" })).rejects.toThrow(
    "Upload the file itself",
  );
});
