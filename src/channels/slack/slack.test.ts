import { describe, expect, onTestFinished, test } from "vitest";
import { channelContract, outgoing, scratchFile } from "../../../tests/support/channel-contract.ts";
import { MEMBER, OWNER, startFakeSlack } from "../../../tests/support/fake-slack/index.ts";
import { socketDriver, socketFixture } from "../../../tests/support/socket-channel.ts";
import { escapeMarkdown } from "../../core/markdown.ts";
import { createChannel } from "./index.ts";

describe("the channel contract", () => {
  channelContract(async () => {
    const slack = await startFakeSlack();
    return {
      ...socketDriver(slack, createChannel),
      missingPlace: { chat: "C404" },
      redeliverLast: () => slack.emit(slack.channels.get(`D${OWNER.id}`).at(-1)),
      failNextSend(how) {
        slack.failures["chat.postMessage"] = [how === "throttle" ? { waitSeconds: 8 } : how];
      },
      revokeCredentials() {
        slack.token = "another";
        slack.emit({ type: "tokens_revoked" });
      },
    };
  });
});

async function fixture() {
  const slack = await startFakeSlack();
  return { slack, ...socketFixture(slack, createChannel) };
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

test("neither a chat whose history is rate limited nor an unreadable message holds back others", async () => {
  const { slack, connect, received, chat, group } = await fixture();
  slack.failures["conversations.history"] = [{ waitSeconds: 600 }];
  await connect();
  await expect.poll(() => slack.failures["conversations.history"]).toEqual([]);
  chat.say("waits for its history");
  group.say("unreadable", { files: [null] });
  group.say("does not wait");
  expect(await received(1)).toMatchObject([{ text: "does not wait" }]);
});

test("marks in a text or a caption stay text, and the bot knows where it is no member", async () => {
  const { slack, connect, group } = await fixture();
  const channel = await connect();
  const literal = "rm *a* _b_ ~c~ `d` <!here>";
  await channel.send(group.place, outgoing(escapeMarkdown(literal)));
  await channel.sendFile(group.place, { ...(await scratchFile("a.txt", "a")), caption: escapeMarkdown(literal) });
  const section = { type: "rich_text_section", elements: [{ type: "text", text: literal }] };
  expect(group.shown().map(({ blocks }) => blocks)).toEqual([
    [{ type: "rich_text", elements: [section] }],
    [{ type: "section", text: { type: "plain_text", text: literal, emoji: false } }],
  ]);

  expect(await channel.probe(group.place)).toMatchObject({ status: "sent" });
  slack.isMember = false;
  expect(await channel.probe(group.place)).toMatchObject({ status: "refused" });
});

test("rich text that Slack refuses is sent again as plain text, with its buttons", async () => {
  const { slack, connect, chat } = await fixture();
  slack.failures["chat.postMessage"] = [{ error: "invalid_blocks" }];
  await (await connect()).send(chat.place, outgoing("**run** `*a*`", { buttons: [{ label: "No", command: "/deny" }] }));
  expect(chat.shown()).toMatchObject([
    { buttons: ["No"], blocks: [{ text: { type: "plain_text", text: "run *a*" } }, {}] },
  ]);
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
  const channel = await connect({ settings: { appToken: "wrong" }, state: "failed" });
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

test("a passing fault that comes with status 200 is no refusal", async () => {
  const { slack, connect, chat } = await fixture();
  const channel = await connect();
  for (const failure of [{ error: "rate_limited" }, { error: "team_added_to_org" }, { page: "<h1>Sign in</h1>" }]) {
    slack.failures["chat.postMessage"] = [failure];
    expect(await channel.send(chat.place, outgoing("hello"))).toMatchObject({ status: "unknown" });
  }
});
