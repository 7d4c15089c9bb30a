// Each platform's events, with any words in them and with any one field broken.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RecordingHost } from "../../tests/support/channel-host.ts";
import { markdownWith, propertyRuns, wordsIn } from "../../tests/support/markdown-samples.ts";
import { gitlabSchema } from "../config/schema/gitlab.ts";
import { formatAddress, parseAddress } from "../core/address.ts";
import { Inbox, inboxSchema } from "../sessions/chat/inbox.ts";
import { Store } from "../store/store.ts";
import * as discord from "./discord/inbound.ts";
import { gitlabEvent } from "./gitlab/events.ts";
import * as gitlab from "./gitlab/inbound.ts";
import { followThread, skipUnreadable } from "./inbound.ts";
import * as slack from "./slack/inbound.ts";
import * as telegram from "./telegram/inbound.ts";
import * as webex from "./webex/inbound.ts";
import * as whatsapp from "./whatsapp/inbound.ts";

const host = new RecordingHost();
const nothingFound = async () => ({});
const person = { id: 7, first_name: "A", username: "a", name: "A" };
const gitlabSettings = gitlabSchema.parse({ token: "t", webhookSecret: "s", routes: [{ project: "*", agent: "a" }] });

/** `event` is a message from the person 7 in a group. `read` gives the adapter fakes for what it looks up. */
const PLATFORMS = {
  Telegram: {
    event: (text) => ({
      update_id: 1,
      message: {
        ...{ message_id: 2, from: person, chat: { id: -5, type: "group", title: "G" }, text },
        entities: [...text.matchAll(/@bot/g)].map(({ index }) => ({ type: "mention", offset: index, length: 4 })),
        reply_to_message: { message_id: 1, from: { id: 8, first_name: "B" }, photo: [{ file_id: "f" }] },
      },
    }),
    read: (update) => telegram.toInbound(update, { me: { id: 9, username: "bot" }, commandNames: () => [] }),
  },
  Discord: {
    event: (content) => ({
      ...{ id: "2", channel_id: "5", type: 0, author: { id: "7", username: "a" }, content, mention_roles: [] },
      mentions: [{ id: "8", username: "b" }],
      attachments: [{ id: "1", filename: "a.png", content_type: "image/png" }],
    }),
    read: (message) => discord.toInbound(message, { id: "5", type: 0, name: "g" }, { id: "9", roleIds: new Set() }),
  },
  Slack: {
    event: (typed) => ({
      ...{ ts: "2.0", thread_ts: "1.0", user: "7", team: "T", files: [{ id: "F", mimetype: "image/png" }] },
      text: typed
        .replaceAll("&", "&amp;")
        .replace(/<@\d>|[<>]/g, (sign) => ({ "<": "&lt;", ">": "&gt;" })[sign] ?? sign),
    }),
    async read(message) {
      const web = { users: { info: nothingFound }, conversations: { info: nothingFound, replies: nothingFound } };
      const translator = Object.assign(new slack.Translator(web, host), { self: { userId: "9", teamId: "T" } });
      return (await translator.fromMessage("C5", message))?.message;
    },
  },
  WhatsApp: {
    event: (text) => ({
      key: { id: "A", remoteJid: "5@g.us", participant: "7:1@s.whatsapp.net", participantAlt: "70@lid" },
      message: { imageMessage: { caption: text, mimetype: "image/png", contextInfo: { mentionedJid: ["9@lid"] } } },
    }),
    read: (message) =>
      whatsapp.toInbound(message, {
        ...{ host, settings: { number: "dedicated", routes: [] }, ownIds: ["9", "9@lid"] },
        ...{ unwrap: (content) => content, phoneOf: () => null, titleOf: () => "G" },
      }),
  },
  Webex: {
    event: (text) => ({
      ...{ id: "2", roomId: "5", roomType: "group", personId: "7", text: `Bot ${text}`, mentionedPeople: ["9"] },
      html: '<spark-mention data-object-id="9">Bot</spark-mention>',
    }),
    read: (message) =>
      new webex.Translator({ get: nothingFound }).fromMessage(message, { id: "9", displayName: "Bot" }),
  },
  GitLab: {
    event: (note) => ({
      ...{ object_kind: "note", user: person, project: { id: 5, path_with_namespace: "a/b" }, issue: { iid: 1 } },
      object_attributes: { id: 2, note, discussion_id: "ab", position: { new_path: "a", new_line: 1 } },
    }),
    read(body) {
      const event = gitlabEvent.safeParse(body).data;
      const reader = { settings: gitlabSettings, api: { json: nothingFound }, me: { id: 9, username: "bot" } };
      return event && gitlab.toInbound(event, "a", reader);
    },
  },
};

function pathsIn(value): string[][] {
  if (typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]);
}

function withField(value, [key, ...rest], replacement) {
  const copy = Array.isArray(value) ? [...value] : { ...value };
  return Object.assign(copy, { [key]: rest.length > 0 ? withField(value[key], rest, replacement) : replacement });
}

describe.each(Object.entries(PLATFORMS))("%s", (_name, { event, read }) => {
  test("any words arrive whole, from their sender, in a place that has an address", async () => {
    const texts = markdownWith(["@bot", "<@9>", "<@8>", "@9 ", "/status", "$&", "\0"]).map((text) => `${text}語`);
    const property = fc.asyncProperty(texts, async (text) => {
      const message = await read(event(text));
      expect(wordsIn(message.text)).toEqual(wordsIn(text));
      expect(message.text.isWellFormed()).toBe(true);
      expect(message.sender.id).toBe("7");
      const address = { channel: "a", account: "b", ...message.place };
      expect(parseAddress(formatAddress(address))).toEqual(address);
    });
    await fc.assert(property, propertyRuns(7, 40));
  });

  test("with any one field broken it is passed over, or reaches admission whole", async () => {
    const store = new Store(":memory:");
    store.migrate([inboxSchema]);
    const handed = [];
    const inbox = new Inbox(store, host.log, { handle: async (item) => handed.push(item), mayOvertake: () => false });
    inbox.start();
    const whole = event("hello @bot");
    const events = pathsIn(whole).flatMap((path) => [undefined, null].map((broken) => withField(whole, path, broken)));
    for (const [index, one] of events.entries()) {
      const reading = async () => read(one);
      const message = await reading().catch((error) => skipUnreadable(host, error));
      if (message) inbox.receive({ channel: "a", account: `account-${index}` }, [message]);
    }
    inbox.stop();
    expect(handed.length).toBeGreaterThan(0);
    const text = expect.any(String);
    for (const { address, message } of handed) {
      expect(parseAddress(formatAddress(address))).toEqual(address);
      expect(message).toMatchObject({ dedupeKey: text, text, sender: { id: text, name: text } });
    }
  });
});

test("what is kept about a thread is pruned with old activity, and an account's cursor is not", async () => {
  const store = new Store(":memory:");
  store.migrate([inboxSchema]);
  const host = new RecordingHost();
  const inbox = new Inbox(store, host.log, {});
  const account = { channel: "slack", account: "main" };
  const message = { place: { chat: "C1", thread: "1.2" }, sender: { id: "U1" }, addressed: true };
  const { state } = await followThread(host, message, { starter: async () => undefined });
  inbox.receive(account, [], { ...state, since: "5" });
  const kept = () => [...Object.keys(state), "since"].map((key) => inbox.recall(account, key));

  inbox.prune(Date.now() - 60_000);
  expect(kept()).toEqual(["U1", "5"]);
  inbox.prune(Date.now() + 60_000);
  expect(kept()).toEqual([undefined, "5"]);
});
