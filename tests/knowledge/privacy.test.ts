import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { cardIn, exchange } from "../faults/support.ts";
import { as, getter, USERS } from "../http/support.ts";
import { startGateway } from "../support/gateway.ts";
import { putFiles } from "../support/real-clis.ts";
import { GUEST, MEMBER, OWNER, startTelegramGateway } from "../support/telegram-gateway.ts";
import { call, onApi } from "./support.ts";

test("what is kept in private reaches neither another person nor a group, until someone approves sharing it", async () => {
  const { config } = await onApi();
  const { gateway, bot, chat } = await startTelegramGateway(config);
  const [member, group] = [bot.privateChat(MEMBER), bot.group(-100, OWNER)];
  await exchange(chat, call("remember", { text: "My bird is a pelican" }), "Remembered");
  await exchange(chat, call("remember", { in: "wiki", title: "Birds", text: "A bird: heron" }), "Saved");
  await exchange(chat, call("remember", { in: "brain", text: "A bird: egret" }), "Saved");
  await exchange(chat, call("board", { list: "tasks", set: { title: "Feed the stork" } }), "Added");
  await exchange(chat, "/new", "conversation");
  for (const word of ["pelican", "heron", "egret"]) {
    await exchange(chat, `Which bird? RECALL[[${word}]]`, "REMEMBERED");
    await exchange(member, `Which bird? RECALL[[${word}]]`, "FORGOTTEN");
    await exchange(group, `@coder_bot Which bird? RECALL[[${word}]]`, "FORGOTTEN");
  }
  const [{ id }] = (await getter(gateway)("/api/v1/wiki")).articles;
  await exchange(chat, call("recall", { id }), "heron");
  await exchange(chat, call("board", { list: "tasks" }), "stork");
  for (const [place, prefix] of [
    [member, ""],
    [group, "@coder_bot "],
  ]) {
    await exchange(place, prefix + call("recall", { words: "bird" }), "Nothing was found");
    await exchange(place, prefix + call("recall", { id }), "There is no entry");
    await exchange(place, prefix + call("board", { list: "tasks" }), "no open cards");
  }
  await exchange(bot.privateChat(GUEST), call("remember", { text: "x" }), "restricted");
  expect(readdirSync(gateway.workspace())).toEqual([]);

  const { sessions } = await getter(gateway)("/api/v1/history/sessions");
  for (const { session_id } of sessions.filter(({ scope }) =>
    ["user:member", "group"].some((s) => scope.startsWith(s)),
  )) {
    expect((await gateway.execute("RECALL[[pelican]]", session_id)).response).toBe("FORGOTTEN");
  }

  chat.say(call("remember", { text: "The office bird is a puffin", everyone: true }));
  expect((await cardIn(chat)).text).toContain("puffin");
  expect(existsSync(join(gateway.workspace(), "memory.md"))).toBe(false);
  chat.press("Allow once");
  await expect.poll(() => existsSync(join(gateway.workspace(), "memory.md"))).toBe(true);
  await exchange(member, "RECALL[[puffin]]", "REMEMBERED");
});

test("conversations are archived, and compiled apart into articles of their own scope, by a job", async () => {
  const { stub, config } = await onApi();
  const gateway = await startGateway({ ...config, users: USERS, wiki: { runsPerDay: 2 } });
  const [ana, ben] = [await as(gateway, "ana"), await as(gateway, "ben")];
  const compile = () => gateway.request("POST", "/api/v1/wiki/compile");
  expect((await compile()).body).toEqual({ turn_ids: [], reason: "There was nothing to do." });
  await gateway.execute('SAY[[<article title="Pets">A pelican.</article>]]', "a", ana);
  await gateway.execute('SAY[[<article title="Pets">A heron.</article>]]', "b", ben);
  const articles = async (who) => (await getter(gateway, who)("/api/v1/wiki")).articles;
  for (const count of [1, 2]) {
    expect((await compile()).body.turn_ids).toHaveLength(1);
    await expect.poll(() => articles()).toHaveLength(count);
  }
  const [article] = await articles(ana);
  expect(await articles(ana)).toMatchObject([{ title: "Pets", content: "A pelican.", access: "private" }]);
  expect(await articles(ben)).toMatchObject([{ content: "A heron." }]);
  expect(
    stub.requests.filter(({ body }) => /pelican/.test(JSON.stringify(body)) && /heron/.test(JSON.stringify(body))),
  ).toEqual([]);
  const folder = join(gateway.home, "knowledge");
  expect(readFileSync(join(folder, "user+ana", article.sources[0]), "utf8")).toMatch(/ana\n\n> SAY.*\n\n\*\*main:\*\*/);
  const hasIndex = () => articles().then(() => existsSync(join(folder, "user+ana/wiki/WIKI.md")));
  await expect.poll(hasIndex).toBe(true);

  expect((await compile()).body.turn_ids).toEqual([]);
  expect(readdirSync(folder)).toEqual(["user+ana", "user+ben"]);
  const job = "/api/v1/scheduler/jobs/trunkline.wiki";
  expect(await getter(gateway)(job)).toMatchObject({ description: "Every 12 hours", status: "active" });
  expect((await gateway.request("GET", job, undefined, ana)).status).toBe(404);

  const database = new Database(join(gateway.home, "trunkline.db"), { readonly: true });
  onTestFinished(() => database.close());
  const runsQuoting = (word) =>
    database.prepare("SELECT state FROM turns WHERE instr(origin, ?) ORDER BY rowid").pluck().all(word);
  await gateway.execute("Another heron.", "b", ben);
  stub.failWith(503);
  await compile();
  expect(runsQuoting("heron")).toEqual(["done", expect.stringMatching(/queued|running/)]);
  expect((await gateway.request("DELETE", "/api/v1/history/sessions/b", undefined, ben)).status).toBeLessThan(300);
  expect([runsQuoting("heron"), runsQuoting("pelican")]).toEqual([[], ["done"]]);
  stub.recover();

  await gateway.execute('SAY[[<article title="Trips">Rome.</article>]]', "a", ana);
  gateway.configure({ wiki: { runsPerDay: 86_400, everyHours: 0.000_001 } });
  await expect.poll(() => articles(ana)).toHaveLength(2);
});

test("the routes keep to each person's rights, and never overwrite an edit that they have not seen", async () => {
  const { config } = await onApi({ main: {}, other: {} });
  const gateway = await startGateway({ ...config, users: USERS });
  const [ana, ben] = [await as(gateway, "ana"), await as(gateway, "ben")];
  const send = (method, path, body, who) => gateway.request(method, `/api/v1/${path}`, body, who);
  const status = async (...args) => (await send(...args)).status;

  for (const [path, file] of [
    ["persona", "CLAUDE.md"],
    ["memory", "memory.md"],
    ["skills/a", "skills/a/SKILL.md"],
  ]) {
    expect(await status("PUT", path, { content: "one" }, ana)).toBe(403);
    const { version } = (await send("PUT", path, { content: "one" })).body;
    putFiles(gateway.workspace(), { [file]: "the agent's" });
    expect(await status("PUT", path, { content: "two", version })).toBe(409);
    expect((await send("GET", path, undefined, ana)).body).toMatchObject({ content: "the agent's", writable: false });
  }
  expect(await status("GET", "persona?agent=other", undefined, ana)).toBe(403);
  await gateway.execute("/status", "hers", ana);
  for (const text of ["/agent other", "hi", "/agent main"]) await gateway.execute(text, "hers");
  expect((await gateway.execute("/context", "hers", ana)).error).toContain("other");
  expect(await status("GET", "memory?file=memory/../../x.md")).toBe(400);
  expect(await status("PUT", "memory?private=true", { content: "mine" }, ana)).toBe(200);
  expect((await send("GET", "memory?private=true", undefined, ben)).body.content).toBe("");

  const fact = (await send("POST", "brain", { content: "don't a.ts", tags: ["Odd"] }, ana)).body;
  expect((await send("GET", "brain?q=don't&tag=odd", undefined, ana)).body.facts).toMatchObject([{ id: fact.id }]);
  expect((await send("GET", "brain", undefined, ben)).body.facts).toEqual([]);
  expect(await status("DELETE", `brain/${fact.id}`, undefined, ben)).toBe(404);
  expect(await status("PATCH", `brain/${fact.id}`, { version: fact.version, access: "public" }, ana)).toBe(403);
  expect(await status("PATCH", `brain/${fact.id}`, { version: fact.version, content: "new" }, ana)).toBe(200);
  expect(await status("PATCH", `brain/${fact.id}`, { version: fact.version, content: "old" }, ana)).toBe(409);

  const wiki = join(gateway.home, "knowledge/everyone/wiki");
  putFiles(wiki, {
    "decisions/open.MD": "# Open\nwren",
    "ours.md": "\uFEFF---\r\nAccess: Shared\r\nAgents: Main\r\n---\r\nwren",
    "theirs.md": "---\naccess: shared\nagents: [other]\n---\nwren",
    "broken.md": "---\naccess: private\ntitle: a: b\n---\nwren",
  });
  const titles = async (who) =>
    (await send("GET", "wiki?q=wrens", undefined, who)).body.articles.map(({ title }) => title).sort();
  await expect.poll(() => titles()).toHaveLength(4);
  expect(await titles(ana)).toEqual(["Open", "ours"]);
  putFiles(wiki, { "ours.md": "---\naccess: private\n---\nwren" });
  expect(await titles(ana)).toEqual(["Open"]);

  const card = (await send("POST", "tasks", { title: "HANG[[]]", due_date: "2030-01-31" }, ana)).body;
  const taskOf = async () => (await send("GET", `tasks/${card.id}`, undefined, ana)).body;
  expect(await status("PATCH", `tasks/${card.id}`, { status: "done" }, ben)).toBe(404);
  const { work } = (await send("POST", `tasks/${card.id}/assign`, {}, ana)).body;
  await expect.poll(taskOf).toMatchObject({ status: "in_progress" });
  expect(await status("POST", `tasks/${card.id}/assign`, {}, ana)).toBe(409);
  await gateway.execute("/cancel", work.session_id, ana);
  await expect.poll(taskOf).toMatchObject({ status: "todo", work: { state: "cancelled" } });
  await send("PATCH", `tasks/${card.id}`, { title: "SAY[[finished]]" }, ana);
  await send("POST", `tasks/${card.id}/assign`, {}, ana);
  await expect.poll(taskOf).toMatchObject({ status: "done", due_date: "2030-01-31" });

  expect(await status("POST", "content", { title: "x", url: "javascript:alert(1)" })).toBe(400);
  const item = (await send("POST", "content", { title: "SAY[[In short.]]" })).body;
  await send("POST", `content/${item.id}/summarise`, {});
  await expect.poll(async () => (await send("GET", "content")).body.items).toMatchObject([{ summary: "In short." }]);
});
