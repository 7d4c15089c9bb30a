import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SCRIPTED_CLAUDE, startGateway } from "../../support/gateway.ts";
import { startTelegramGateway } from "../../support/telegram-gateway.ts";
import { checkPage, openApp, PHONE } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const composer = (page) => page.getByRole("textbox", { name: "Message", exact: true });
const replies = (page) => page.locator(".message:not([aria-busy]) > .markdown");
const reply = (page, hasText) => replies(page).filter({ hasText });
const click = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" }).click();

async function send(page, text) {
  await composer(page).fill(text);
  await page.getByRole("button", { name: "Send", disabled: false }).waitFor();
  await composer(page).press("Enter");
}

async function pick(page, picker, option) {
  await click(page, new RegExp(`^${picker}:`));
  await page.getByRole("menuitemradio", { name: option }).click();
  await page.getByRole("button", { name: `${picker}: ${option}` }).waitFor();
}

test("replies are Markdown that runs and loads nothing, and a turn can be picked up, steered and stopped", async () => {
  const gateway = await startGateway();
  const page = await openApp(gateway, "/chat");
  const hostile = `<img src="${gateway.url}/loaded"> [run](javascript:alert(1)) ![chart](${gateway.url}/loaded)`;
  await send(page, `SAY[[**Bold** &amp; ${hostile}\n\n\`\`\`js\nconst tag = "<b>";\n\`\`\`]]`);
  await replies(page).locator(".hljs-keyword").waitFor();
  expect(await replies(page).locator("img, b").count()).toBe(0);
  expect(await replies(page).locator("a").allInnerTexts()).toEqual([" chart"]);
  expect(await replies(page).innerText()).toContain("Bold & <img");

  // It would outlast the test, so it is still running however slow the machine is.
  await send(page, `SLOW[[500]] SAY[[opening ${"word ".repeat(600)}]]`);
  const live = page.locator("[aria-busy] .markdown", { hasText: "opening word" });
  await live.waitFor();
  await composer(page).fill("a draft");
  await page.reload();
  await live.waitFor();
  expect(await composer(page).inputValue()).toBe("a draft");
  await send(page, "SAY[[after the queue]]");
  await page.getByText("Queued").waitFor();
  await checkPage(page, "chat-running");
  await click(page, "Stop");
  await reply(page, "after the queue").waitFor();

  await send(page, "HANG[[]]");
  await expect.poll(() => JSON.stringify(gateway.claudeLog("prompt"))).toContain("HANG");
  await composer(page).fill("go left");
  await click(page, "Steer");
  await page.getByText("go left", { exact: true }).waitFor();
});

test("approvals, questions, pickers, commands, @names and files", async () => {
  const gateway = await startGateway({ agents: { coder: {}, reviewer: { description: "Reads diffs" } } });
  const page = await openApp(gateway, "/chat");
  await pick(page, "Model", "sonnet");
  await checkPage(page, "chat-new");
  await send(page, "RUN[[touch approved.txt]]");
  await page.getByRole("region", { name: "Approval" }).getByText("touch approved.txt").first().waitFor();
  await checkPage(page, "chat-approval");
  await click(page, "Allow once");
  await page.getByText("Used 1 tool").waitFor();
  expect(existsSync(join(gateway.workspace(), "approved.txt"))).toBe(true);

  await send(page, "PESTER[[Ship it?]]");
  await page.getByRole("region", { name: "Question" }).getByRole("button", { name: "Yes" }).click();
  await reply(page, /Ship it.*Yes/).waitFor();

  await pick(page, "Mode", "restricted");
  await composer(page).fill("/stat");
  await page.getByRole("option", { name: "/status" }).waitFor();
  await checkPage(page, "chat-typeahead");
  await page.keyboard.press("Tab");
  await page.locator(".composer mark", { hasText: "/status" }).waitFor();
  await checkPage(page, "chat-command");
  await page.keyboard.press("Enter");
  await reply(page, "model sonnet, mode restricted").waitFor();

  await send(page, "@reviewer SAY[[looks fine]]");
  await page.locator(".message", { hasText: "looks fine" }).getByText("reviewer", { exact: true }).waitFor();

  const picture = { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") };
  await page.locator("input[type=file]").setInputFiles(picture);
  await composer(page).evaluate((field) => {
    const holding = (name) => {
      const data = new DataTransfer();
      data.items.add(new File(["text"], name));
      return data;
    };
    field.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: holding("pasted.txt") }));
    field.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: holding("dropped.txt") }));
  });
  await expect.poll(() => page.locator(".attached").count()).toBe(3);
  await send(page, "SAY[[three files]]");
  await reply(page, "three files").waitFor();
  expect(await page.locator(".message-files a").count()).toBe(3);
  await expect.poll(() => page.getByAltText("dot.png").evaluate((image) => image.naturalWidth)).toBe(1);

  await gateway.execute("SAY[[from before]]", "earlier");
  await send(page, "/resume earlier");
  await reply(page, "from before").waitFor();

  await click(page, "Rename the conversation");
  await page.getByLabel("Title").fill("Old plans");
  await click(page, "Save");
  const listed = page.locator(".session-row", { hasText: "Old plans" });
  await listed.waitFor();
  await click(page, "Delete Old plans");
  await checkPage(page, "chat-delete");
  await click(page, "Delete");
  await listed.waitFor({ state: "detached" });
  await page.getByText("What shall we work on?").waitFor();
});

test("on a phone, a chat app's conversation is found by search, pages back, and shows new turns live", async () => {
  const { gateway, chat } = await startTelegramGateway();
  chat.say("SAY[[the heron flies]]");
  await expect.poll(() => chat.texts()).toContain("the heron flies");
  const [{ session_id }] = (await gateway.request("GET", "/api/v1/history/sessions")).body.sessions;
  for (let count = 0; count < 20; count++) await gateway.execute(`filler ${count}`, session_id);
  await gateway.execute("something else");

  const page = await openApp(gateway, "/chat", { viewport: PHONE });
  await click(page, "Conversations");
  const list = page.getByRole("dialog");
  await list.getByRole("searchbox").fill("heron");
  await list.locator(".session-snippet").waitFor();
  expect(await list.locator(".session-row").allInnerTexts()).toEqual([expect.stringContaining("telegram")]);
  await list.locator(".session-row").click();
  const match = page.locator("[data-match]", { hasText: "the heron flies" });
  await expect.poll(async () => (await match.boundingBox()).y).toBeGreaterThan(0);
  await checkPage(page, "chat-match");

  await page.goto(page.url().split("?")[0]);
  await page.getByText("filler 19").waitFor();
  chat.say("SAY[[from the phone]]");
  await reply(page, "from the phone").waitFor();
  expect(await reply(page, "heron").count()).toBe(0);
  await page.locator("[aria-busy]").waitFor({ state: "detached" });
  await page.locator(".transcript").evaluate((scroller) => scroller.scrollTo(0, 0));
  await reply(page, "the heron flies").waitFor();
  expect(await replies(page).count()).toBe(22);
});

test("the first run leads from no runtime to a reply, dictated as a voice note", async () => {
  const gateway = await startGateway({
    voice: { command: ["sh", "-c", 'test -s "$0" && echo "SAY[[heard]]"', "{file}"] },
  });
  const command = join(gateway.root, "claude");
  gateway.configure({ runtimes: { claude: { command } } });
  const page = await openApp(gateway, "/chat");
  await page.getByText("Set up your first agent").waitFor();
  await checkPage(page, "first-run");
  symlinkSync(SCRIPTED_CLAUDE, command);
  await page.getByText("no sign-in was found").waitFor();
  await checkPage(page, "first-run-signed-out");

  // A tone stands in for the microphone; the recorder and the upload are real.
  await page.evaluate(() => {
    navigator.mediaDevices.getUserMedia = async () => {
      globalThis.audio = new AudioContext();
      const microphone = globalThis.audio.createMediaStreamDestination();
      const tone = globalThis.audio.createOscillator();
      tone.connect(microphone);
      tone.start();
      return microphone.stream;
    };
  });
  await click(page, "Record a voice note");
  await expect.poll(() => page.evaluate(() => globalThis.audio?.currentTime ?? 0)).toBeGreaterThan(0.5);
  await click(page, "Finish the voice note");
  await expect.poll(() => composer(page).inputValue()).toBe("SAY[[heard]]");
  await click(page, "Send");
  await reply(page, "heard").waitFor();
});

test("a turn's note stays under it, and a command's button can be pressed", async () => {
  const gateway = await startGateway({ agents: { coder: { mode: "yolo" } } });
  const file = join(gateway.workspace(), "made.txt");
  const page = await openApp(gateway, "/chat");
  await send(page, "RUN[[echo two > made.txt]]");
  await page.locator(".aside", { hasText: "Changed 1 file" }).waitFor();
  await page.reload();
  await page.locator(".aside", { hasText: "Changed 1 file" }).waitFor();
  // With another turn at work in the folder, /undo asks first.
  gateway.execute("RUN[[touch busy; sleep 600]]", "other").catch(() => {});
  await expect.poll(() => existsSync(join(gateway.workspace(), "busy"))).toBe(true);
  await send(page, "/undo");
  await click(page, "Undo anyway");
  await expect.poll(() => existsSync(file)).toBe(false);
});

test("what changes while a page's first request is on its way is not missed", async () => {
  const gateway = await startGateway();
  const page = await openApp(gateway, "/settings");
  await page.getByRole("tab", { name: "Users" }).waitFor();
  let release = null;
  async function holdBack(route) {
    const response = await route.fetch();
    await new Promise((resolve) => (release = resolve));
    await route.fulfill({ response });
  }
  await page.route("**/api/v1/history/sessions?*", holdBack, { times: 1 });
  await page.getByRole("link", { name: "Chat" }).click();
  await expect.poll(() => release).not.toBeNull();

  // Once the page has asked for this turn's approval, it has heard all that it will.
  const heard = page.waitForResponse(
    async (response) => response.url().endsWith("/approvals") && (await response.json()).approvals.length > 0,
  );
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: "late" });
  await gateway.request("POST", "/api/v1/sessions/late/turns", { query: "meanwhile RUN[[touch asked]]" });
  await heard;
  release();
  await page.locator(".session-row", { hasText: "meanwhile" }).waitFor();
});
