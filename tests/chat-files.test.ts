import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { startGateway } from "./support/gateway.ts";
import { MEMBER, OWNER, startTelegramGateway, USERS } from "./support/telegram-gateway.ts";

const PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PNG = Buffer.from(PNG_BASE64, "base64");
const PRINT_FILE = [process.execPath, "-p", "fs.readFileSync(process.argv[1], 'utf8')"];
const imagesIn = ({ content }) => content.filter(({ type }) => type === "image");
const told = ({ content }) => content.map((part) => part.text).join("\n");

it("makes one turn of an album across a crash and one of a split paste, and lets the agent read a file", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  bot.privateChat({ id: 7, name: "Stranger" }).upload({ kind: "photo", content: PNG });
  chat.upload({ kind: "photo", content: PNG, album: "a", caption: "SAY[[album]]" });
  await expect.poll(() => bot.callsTo("sendMessage").length).toBeGreaterThan(0);
  await gateway.kill();
  expect(bot.callsTo("getFile")).toEqual([]);
  chat.upload({ kind: "photo", content: PNG, album: "a" });
  chat.upload({ kind: "document", content: "the figures", name: "../a b;$(x).txt", album: "a" });
  await gateway.start();
  await expect.poll(() => chat.texts()).toContain("album");
  const [album, ...others] = gateway.claudeLog("prompt");
  expect(others).toEqual([]);
  expect(imagesIn(album)).toHaveLength(2);
  const path = /at (\S+-a_b_x_\.txt)/.exec(told(album))[1];
  expect(readFileSync(path, "utf8")).toBe("the figures");

  chat.say(`RUN[[cat ${path}]]`);
  await expect.poll(() => chat.texts().at(-1)).toContain("the figures");
  chat.say("x".repeat(4096));
  chat.say("SAY[[paste]]");
  await expect.poll(() => chat.texts()).toContain("paste");
  expect(told(gateway.claudeLog("prompt")[2])).toContain(`${"x".repeat(4096)}\nSAY[[paste]]`);

  bot.failNext("getFile", { status: 500 });
  chat.upload({ kind: "document", content: "x", name: "lost.pdf" });
  await expect.poll(() => chat.texts().at(-1)).toContain("lost.pdf could not be read");
  chat.upload({ kind: "voice", content: "x" });
  await expect.poll(() => chat.texts().at(-1)).toContain("set voice.url");
  chat.say("/new");
  chat.say(`RUN[[cat ${path}]]`);
  await expect.poll(() => chat.messages().at(-1).buttons).not.toEqual([]);
});

it("sends linked files, shows refusals, and never takes a transcript for a command", async () => {
  const { gateway, bot, chat } = await startTelegramGateway({ voice: { command: PRINT_FILE } });
  const marker = join(gateway.root, "marker.txt");
  writeFileSync(marker, "marker");
  symlinkSync(marker, join(gateway.workspace(), "link.txt"));
  for (const name of ["report.pdf", "a.ts"]) writeFileSync(join(gateway.workspace(), name), name);
  const links = [marker, "../../../marker.txt", "link.txt", "report.pdf", "a.ts:12", "a.ts"];
  chat.say(`SAY[[${links.map((link) => `[file](${link})`).join(" ")} end]]`);
  await expect.poll(() => chat.texts().at(-1)).toContain("end");
  expect(chat.texts().at(-1).split("cannot be sent")).toHaveLength(4);
  chat.say('CALL[[send_file {"path":"link.txt"}]]');
  await expect.poll(() => chat.texts().filter((line) => line.startsWith("⚠️"))).toHaveLength(1);
  expect(chat.messages().flatMap(({ file }) => file?.name ?? [])).toEqual(["report.pdf"]);

  chat.upload({ kind: "voice", content: "/mode yolo SAY[[heard]]" });
  await expect.poll(() => chat.texts()).toContain("heard");
  expect(chat.texts()).toContain("🎤 /mode yolo SAY[[heard]]");

  const whisper = createServer(async (request, response) => {
    const isRight = request.url === "/v1/audio/transcriptions" && (await text(request)).includes('voice.ogg"');
    response.end(JSON.stringify({ text: `SAY[[${isRight} ${request.headers.authorization === "Bearer dummy-key"}]]` }));
  });
  await once(whisper.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => whisper.close());
  gateway.configure({ voice: { url: `http://127.0.0.1:${whisper.address().port}/v1/`, apiKey: "dummy-key" } });
  await expect.poll(() => gateway.output).toContain("Applied the config");
  chat.upload({ kind: "voice", content: "sound", mediaType: "audio/ogg" });
  await expect.poll(() => chat.texts()).toContain("true true");

  writeFileSync(join(gateway.workspace(), "long.txt"), `${"word ".repeat(1000)}\n\nlast words`);
  chat.say("/verbose off");
  await expect.poll(() => chat.texts().at(-1)).toContain("off");
  bot.failNext("sendMessage", { status: 403 });
  chat.say("RUN[[cat long.txt]]");
  await expect.poll(() => chat.texts().at(-1)).toBe("Part 1 of that could not be sent.");
  expect(chat.texts().at(-2)).toContain("last words");
});

it("lets other chats, other people, approvals and /cancel pass a voice note that is still being transcribed", async () => {
  const waiting = [];
  const whisper = createServer((request, response) => waiting.push(response) && request.resume());
  await once(whisper.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => whisper.close().closeAllConnections());
  const voice = { url: `http://127.0.0.1:${whisper.address().port}/v1` };
  const { gateway, bot, chat } = await startTelegramGateway({ voice });
  const shown = () => chat.texts().join("\n");
  chat.say("RUN[[sh -c 'touch approved; sleep 600']]");
  await expect.poll(() => chat.messages().flatMap(({ buttons }) => buttons)).not.toEqual([]);
  chat.upload({ kind: "voice", content: "sound" });
  chat.say("SAY[[second]]");
  await expect.poll(() => waiting).toHaveLength(1);
  chat.press("Allow once");
  await expect.poll(() => existsSync(join(gateway.workspace(), "approved"))).toBe(true);
  chat.say("/cancel");
  await expect.poll(shown).toMatch(/cancelled/i);

  const group = bot.group(-5, OWNER);
  group.upload({ kind: "voice", content: "sound", caption: `@${bot.username}` });
  await expect.poll(() => waiting).toHaveLength(2);
  for (const elsewhere of [bot.privateChat(MEMBER), group.as(MEMBER)]) {
    elsewhere.say(`@${bot.username} SAY[[passed]]`);
    await expect.poll(() => elsewhere.texts()).toContain("passed");
  }

  waiting[0].end(JSON.stringify({ text: "SAY[[first]]" }));
  await expect.poll(shown).toMatch(/^first$.*^second$/ms);
});

it("takes uploads, voice notes and OpenAI image parts over HTTP", async () => {
  const gateway = await startGateway({ users: USERS, voice: { command: PRINT_FILE } });
  const post = (path, body, options) => gateway.request("POST", path, body, options);
  for (const id of ["s", "other"]) await post("/api/v1/sessions/create", { session_id: id });
  async function upload(query, body) {
    const headers = { authorization: `Bearer ${gateway.env.TRUNKLINE_TOKEN}` };
    return (await fetch(`${gateway.url}/api/v1/sessions/s/files?${query}`, { method: "POST", headers, body })).json();
  }
  const picture = await upload("name=a.png", PNG);
  const page = await upload("name=b.png", "<svg onload='x()'/>");
  const voice = await upload("name=c.webm&voice=true", "SAY[[heard]]");
  const attachments = [picture.id, page.id, voice.id];
  expect((await post("/api/v1/sessions/other/execute", { query: "", attachments })).status).toBe(404);
  expect((await post("/api/v1/sessions/s/execute", { query: "", attachments })).body.response).toBe("heard");
  const { messages } = (await gateway.request("GET", "/api/v1/history/sessions/s/messages")).body;
  expect(messages[0].attachments).toEqual([picture, page, voice]);

  expect((await gateway.request("GET", picture.url)).headers.get("content-disposition")).toMatch(/^inline/);
  expect((await gateway.request("GET", page.url)).headers.get("content-disposition")).toMatch(/^attachment/);
  const asMember = { token: await gateway.tokenFor("member") };
  expect((await gateway.request("GET", picture.url, undefined, asMember)).status).toBe(404);

  const show = (url) => ({
    model: "main",
    messages: [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }],
  });
  expect((await post("/v1/chat/completions", show(`data:image/png;base64,${PNG_BASE64}`))).status).toBe(200);
  expect((await post("/v1/chat/completions", show(gateway.url))).status).toBe(400);
  expect(gateway.claudeLog("prompt").map((prompt) => imagesIn(prompt).length)).toEqual([1, 1]);
});
