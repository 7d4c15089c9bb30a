import { expect, onTestFinished, test } from "vitest";
import { channelContract, outgoing } from "../../../tests/support/channel-contract.ts";
import { RecordingHost } from "../../../tests/support/channel-host.ts";
import { BOT, DEVELOPER, FakeGitLab } from "../../../tests/support/fake-gitlab/index.ts";
import { gitlabSchema } from "../../config/schema/gitlab.ts";
import { createChannel } from "./index.ts";
import { ProjectReader } from "./project-reader.ts";

function connect(gitlab: FakeGitLab, host, settings = {}) {
  const base = { host: gitlab.url, token: gitlab.token, webhookSecret: gitlab.secret };
  const routes = [{ project: "team/*", agent: "routed" }];
  const channel = createChannel(gitlabSchema.parse({ ...base, routes, ...settings }), host, 50);
  gitlab.hook = (event, headers) =>
    channel.acceptWebhook({ headers: new Headers(headers), body: Buffer.from(JSON.stringify(event)), agent: "hook" });
  return channel;
}

channelContract(
  async () => {
    const gitlab = await new FakeGitLab().start();
    let delivered = Promise.resolve();
    const drive = (item: string, discussion?: string) => {
      if (discussion) gitlab.add(item, "A thread", { discussion, author: DEVELOPER });
      return {
        place: { chat: `42/${item}`, thread: discussion && `~${discussion}` },
        say(text, { mention = false, replyTo = "" } = {}) {
          const thread = gitlab.notes.find(({ id }) => String(id) === replyTo)?.discussion ?? discussion;
          const body = mention ? `@${BOT.username} ${text}` : text;
          delivered = delivered.then(() => gitlab.comment(item, body, { discussion: thread }));
        },
        shown: () =>
          gitlab.replies(discussion ? { discussion } : { item }).map(({ text, body }) => {
            return { text, buttons: [], file: gitlab.uploads[/\(\/uploads\/(\d+)/.exec(body)?.[1]] };
          }),
      };
    };
    return {
      secret: gitlab.token,
      senderId: String(DEVELOPER.id),
      direct: drive("issues/1"),
      group: drive("issues/2"),
      threads: [drive("merge_requests/3", "aa"), drive("merge_requests/3", "bb")],
      missingPlace: { chat: "404/issues/1" },
      createChannel: (host) => connect(gitlab, host),
      redeliverLast: () => gitlab.emit(gitlab.lastEvent),
      failNextSend: (how) => gitlab.failures.push(how),
      revokeCredentials: () => Object.assign(gitlab, { token: "another" }),
      close: () => gitlab.close(),
    };
  },
  {
    "receives private messages in order, each under its own key": "GitLab has no private chats",
    "acknowledges nothing that could not be stored": "GitLab does not resend; the refusal is tested below",
    "catches up after a restart": "GitLab does not resend a webhook",
    "is degraded while it hears nothing, and recovers unaided": "Silence is normal for a webhook; see health below",
    "turns a press into its command, and takes buttons away": "Notes have no buttons",
    "receives a file": "An upload is only a link in a note",
  },
);

async function start(settings = {}) {
  const gitlab = await new FakeGitLab().start();
  const host = new RecordingHost();
  const channel = connect(gitlab, host, settings);
  onTestFinished(() => channel.stop().then(() => gitlab.close()));
  channel.start();
  await expect.poll(() => channel.health().state).toBe("ok");
  return { gitlab, host, channel };
}

test("health tells of silence, a wrong secret, a full disk and a server that is down", async () => {
  const { gitlab, host, channel } = await start();
  expect(channel.health().problem).toContain("No webhook has arrived");
  await expect(gitlab.emit({}, "wrong")).rejects.toMatchObject({ code: "unauthorized" });
  expect(channel.health()).toMatchObject({ state: "degraded", problem: expect.stringContaining("secret") });
  await gitlab.emit({ object_kind: "push" });
  await expect(gitlab.emit({}, "")).rejects.toMatchObject({ code: "unauthorized" });
  expect(channel.health()).toEqual({ state: "ok", handle: "@trunk-bot" });
  gitlab.isDown = true;
  await expect.poll(() => channel.health().state).toBe("degraded");
  gitlab.isDown = false;
  await expect.poll(() => channel.health().state).toBe("ok");
  host.diskFull = true;
  await expect(gitlab.comment("issues/1", "keep me")).rejects.toThrow("full");
  expect(channel.health().problem).toContain("could not be stored");
});

test("a mention picks the agent, then a keyword, the thread's last call, and the route", async () => {
  const agentMappings = [
    { agentId: "ops", keywords: ["deploy"] },
    { agentId: "coder", gitlabUsernames: ["coder-bot"] },
  ];
  const { gitlab, host } = await start({ agentMappings });
  await gitlab.comment("issues/1", "@Coder-Bot, deploy it", { discussion: "aa" });
  await gitlab.comment("issues/1", "and then?", { discussion: "aa" });
  for (const text of ["Deploy!", "redeployed by @coder-bot2", "> @coder-bot\n`deploy`"])
    await gitlab.comment("issues/1", text);
  expect(host.messages.map(({ agent }) => agent)).toEqual(["coder", "coder", "ops", "routed", "routed"]);
  expect(host.messages[0].text).toBe("deploy it");
});

test("edits, system notes, our own notes and talk in unrouted projects are dropped", async () => {
  const { gitlab, host } = await start({ routes: [] });
  for (const more of [{ action: "update" }, { system: true }, { user: BOT }]) {
    await gitlab.comment("issues/1", "@trunk-bot hello", more);
  }
  await gitlab.comment("issues/1", "chatter");
  const attributes = { iid: 5, title: "T", description: "/mode yolo", action: "update" };
  await gitlab.emit({ object_kind: "merge_request", object_attributes: attributes });
  expect(host.messages).toEqual([]);
  const changes = { reviewers: { previous: [], current: [BOT] } };
  await gitlab.emit({ object_kind: "merge_request", object_attributes: attributes, changes });
  expect(host.messages).toMatchObject([{ agent: "hook", text: expect.stringMatching(/^I handed.*<data.*yolo/s) }]);
});

test("a reply whose thread is gone becomes a new note, unless it was internal", async () => {
  const { gitlab, channel } = await start();
  const internal = await channel.send({ chat: "42/issues/1/internal", thread: "~gone" }, outgoing("hidden"));
  await channel.send({ chat: "42/issues/1", thread: "~gone" }, outgoing("open"));
  expect(internal.status).toBe("refused");
  expect(gitlab.replies()).toMatchObject([{ text: "open" }]);
});

test("access tokens and service accounts count as bots, so an exchange with one is capped", async () => {
  const { gitlab, host } = await start();
  for (const username of ["project_42_bot_1f3a", "service_account_group_3_9c", "abbot"]) {
    await gitlab.comment("issues/1", "hello", { user: { id: 55, name: "Other", username } });
  }
  expect(host.messages.map(({ sender }) => sender.isBot)).toEqual([true, true, undefined]);
});

test("a comment on a commit is answered, and so is a task that is handed to the bot", async () => {
  const { gitlab, host, channel } = await start();
  await gitlab.comment("commits/abc123", "@trunk-bot why?");
  const changes = { assignees: { previous: [], current: [BOT] } };
  await gitlab.emit({ object_kind: "work_item", object_attributes: { iid: 5, action: "update" }, changes });
  for (const { place } of host.messages) await channel.send(place, outgoing("because"));
  expect(gitlab.replies().map(({ item }) => item)).toEqual(["commits/abc123", "issues/5"]);
});

test("a list is read to its end, past short pages", async () => {
  const { gitlab } = await start();
  const numbers = Array.from({ length: 65 }, (_, index) => index);
  const diffs = numbers.map((number) => ({ old_path: "a", new_path: "a", diff: `+line ${number}` }));
  const threads = numbers.map((number) => ({ isHidden: number < 3, notes: [{ author: BOT, body: `note ${number}` }] }));
  gitlab.resources.set("projects/42/merge_requests/3/diffs", diffs);
  gitlab.resources.set("projects/42/merge_requests/3/discussions", threads);
  const reader = new ProjectReader({ host: gitlab.url, token: gitlab.token }, { chat: "42/merge_requests/3" });
  expect((await reader.diff(1)).match(/line \d+/g)).toHaveLength(65);
  expect((await reader.discussions(1)).match(/note \d+/g)).toHaveLength(62);
});

test("the bot knows which projects it cannot see", async () => {
  const { channel } = await start();
  expect(await channel.probe({ chat: "42/issues/1" })).toMatchObject({ status: "sent" });
  expect(await channel.probe({ chat: "404/issues/1" })).toMatchObject({ status: "refused" });
});
