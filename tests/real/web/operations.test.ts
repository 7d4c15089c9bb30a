import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { startTelegramGateway } from "../../support/telegram-gateway.ts";
import { TestBroker, TestWorker } from "../../support/workers.ts";
import { button, checkPage, field, openApp } from "./support.ts";

it("Command Center follows turns as they happen, decides an approval and stops a turn", async () => {
  const { gateway, chat } = await startTelegramGateway({ agents: { main: { budget: { dailyUsd: 5 } } } });
  const page = await openApp(gateway, "/command-center");
  await page.getByText("No usage in this period").waitFor();

  chat.say("RUN[[chmod 700 .]]");
  await button(page, "Allow once").waitFor();
  await field(page, "Agents").getByText("1 running").waitFor();
  await page.getByRole("link", { name: "See why" }).waitFor();
  await checkPage(page, "command-center-approval");
  await button(page, "Allow once").click();
  await page.getByRole("img", { name: /Cost for each day/ }).waitFor();
  await page.getByText("of $5.00 today").waitFor();

  chat.say("HANG[[]]");
  await button(field(page, "Running turns").getByRole("listitem").filter({ hasText: "HANG" }), "Stop").click();
  await field(page, "Latest turns").getByText("cancelled", { exact: true }).waitFor();
  await checkPage(page, "command-center");

  await page.getByRole("link", { name: /chmod/ }).click();
  await field(page, "Timeline").getByText("Asked to use Bash").waitFor();
  await checkPage(page, "activity-timeline");

  const members = await openApp(gateway, "/command-center", { user: "member" });
  await members.getByText("Nothing has happened yet").waitFor();
});

it("Activity filters, pages, and sends a failed delivery again", async () => {
  const { gateway, bot, chat } = await startTelegramGateway();
  bot.failWhen("sendMessage", () => true, { status: 403, description: "Forbidden: bot was blocked by the user" });
  chat.say("SAY[[the report]]");
  const page = await openApp(gateway, "/activity");
  await button(page, "Retry").waitFor();
  await checkPage(page, "activity");
  bot.clearFailures();
  await button(page, "Retry").click();
  await expect.poll(() => chat.texts()).toContain("the report");

  for (let count = 0; count < 50; count++) await gateway.execute("/status");
  const rows = field(page, "Turns").getByRole("link");
  await button(page, "Older").click();
  await expect.poll(() => rows.count()).toBe(1);
  await field(page, "Search messages").pressSequentially("no such words");
  await button(page, "Clear the filters").click();
  await field(page, "Source").fill("telegram");
  await rows.getByText("the report").click();
  await field(page, "Timeline")
    .getByText(/^Delivered to telegram/)
    .waitFor();
  await page.keyboard.press("Escape");
  await expect.poll(() => page.url()).toMatch(/activity\/?\?source=telegram$/);
});

it("Connections adds a bot, repairs its token and lets a stranger in", async () => {
  const { gateway, telegram } = await startTelegramGateway();
  const second = telegram.addBot("second_bot");
  const revoked = telegram.addBot("revoked_bot");
  revoked.failWhen("getUpdates", () => true, { status: 401, description: "Unauthorized" });
  const page = await openApp(gateway, "/connections", { expectedErrors: [/400/] });
  await button(page, "Add a bot").click();
  await field(page, "Name").fill("two");
  await field(page, "Bot token").fill("999:wrong-dummy-token");
  await checkPage(page, "connections-add");
  await button(page, "Add").click();
  await page.getByRole("dialog").getByText("refused the telegram token").waitFor();
  await field(page, "Bot token").fill(revoked.token);
  await button(page, "Add").click();
  await page.getByRole("listitem").getByRole("alert").getByText(/token/).waitFor();
  await checkPage(page, "connections");

  await button(page, "Replace the token of Telegram (two)").click();
  await field(page, "Bot token").fill(second.token);
  await button(page, "Save").click();
  await page.getByText("second_bot").waitFor();

  second.privateChat({ id: 4242, name: "Visitor" }).say("hello");
  await button(page, "Let in…").click();
  await button(page, "Let in").click();
  await page.getByText("Nobody is waiting").waitFor();
  expect(readFileSync(gateway.configPath, "utf8")).toContain("telegram:4242");
});

/** Stands in for Baileys: a socket that offers one code. */
const WAITING_TO_LINK = `
  import { EventEmitter } from "node:events";
  export const BufferJSON = {};
  export const initAuthCreds = () => ({});
  export function makeWASocket() {
    const ev = new EventEmitter();
    const timer = setInterval(() => ev.emit("connection.update", { qr: "the-code" }), 100);
    const end = () => (clearInterval(timer), ev.emit("connection.update", { connection: "close" }));
    return { ev, ws: new EventEmitter(), end };
  }`;

it("Connections shows a peer's trouble, and WhatsApp's QR code", async () => {
  const peer = await startGateway();
  const gateway = await startGateway({ mesh: { peers: [{ name: "far", url: peer.url, token: "wrong-dummy-token" }] } });
  const library = join(gateway.home, "libraries/baileys-7.0.0-rc14/node_modules/baileys");
  mkdirSync(join(library, "lib"), { recursive: true });
  writeFileSync(join(library, "package.json"), '{ "type": "module" }');
  writeFileSync(join(library, "lib/index.js"), WAITING_TO_LINK);
  const page = await openApp(gateway, "/connections");
  await button(page, "Add a bot").click();
  await field(page, "Platform").selectOption("whatsapp");
  await button(page, "Add").click();
  await page.getByRole("img", { name: "QR code that links WhatsApp" }).waitFor();
  await page.getByRole("listitem").filter({ hasText: "Peer far" }).getByRole("alert").waitFor();
  await checkPage(page, "connections-qr");
});

it("Connections shows a worker with its load", async () => {
  const broker = await new TestBroker().start();
  onTestFinished(() => broker.remove());
  const workers = { url: broker.url };
  const gateway = await startGateway({ workers, agents: { main: { workers: true } } });
  const worker = new TestWorker({ workers, node: { id: "one" } });
  onTestFinished(() => worker.remove());
  await worker.start();
  const page = await openApp(gateway, "/connections");
  const row = page.getByRole("listitem").filter({ hasText: "Worker one" });
  await row.getByText("ready", { exact: true }).waitFor();
  expect(await row.innerText()).toMatch(/claude.* · 0 of \d+ running · 0 waiting/);
  await checkPage(page, "connections-worker");
});

it("Settings saves agents, users, caps, tokens, secrets and to-dos, and shows a bad save at its field", async () => {
  const gateway = await startGateway();
  const saved = () => JSON.parse(readFileSync(gateway.configPath, "utf8"));
  const page = await openApp(gateway, "/settings", { expectedErrors: [/400/] });
  const tab = (name) => page.getByRole("tab", { name }).click();
  async function save() {
    await button(page, "Save").click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  }

  await button(page, "Add an agent").click();
  await field(page, "Key").fill("writer");
  await field(page, "Fallback runtimes").fill("gemni");
  await button(page, "Save").click();
  await page.getByText(/agents\.writer\.fallback.*Did you mean "gemini"/).waitFor();
  expect(await field(page, "Fallback runtimes").getAttribute("aria-invalid")).toBe("true");
  await checkPage(page, "settings-agent");
  await field(page, "Fallback runtimes").fill("gemini");
  await save();
  await button(page, "Edit writer").waitFor();
  await checkPage(page, "settings");

  await tab("Users");
  await button(page, "Add a user").click();
  await field(page, "Key").fill("member");
  await field(page, "Identities").fill("telegram:7\nslack:U7\n");
  await save();
  await tab("Budgets");
  await button(page, "Edit the caps: User member").click();
  await field(page, "Dollars a day").fill("2.5");
  await save();
  await page.getByText("of $2.50 today").waitFor();
  await checkPage(page, "settings-budgets");
  expect(saved().agents).toEqual({ main: {}, writer: { fallback: ["gemini"] } });
  expect(saved().users).toEqual({ member: { ids: ["telegram:7", "slack:U7"], budget: { dailyUsd: 2.5 } } });

  await tab("Tokens");
  await button(page, "New token").click();
  await field(page, "Label").fill("backup script");
  await button(page, "Create").click();
  const token = await field(page, "Token").inputValue();
  const status = async () => (await gateway.request("GET", "/agents", undefined, { token })).status;
  expect(await status()).toBe(200);
  await button(page, "Close").click();
  await button(page.getByRole("listitem").filter({ hasText: "backup script" }), "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect.poll(status).toBe(401);

  await tab("Secrets");
  await button(page, "Add a secret").click();
  await field(page, "Name").fill("LOCAL_KEY");
  await field(page, "Value").fill("dummy-secret-value");
  await save();
  expect(readFileSync(join(gateway.home, ".env"), "utf8")).toBe("LOCAL_KEY=dummy-secret-value\n");

  const members = await openApp(gateway, "/settings", { user: "member" });
  await field(members, "New to-do").fill("Renew the domain");
  await members.keyboard.press("Enter");
  await field(members, "Renew the domain").click();
  await expect
    .poll(async () => (await gateway.request("GET", "/api/v1/tasks")).body.tasks)
    .toMatchObject([{ status: "done" }]);
  expect(await members.getByRole("tab").allTextContents()).toEqual(["To-dos", "Budgets"]);
  await checkPage(members, "settings-todos");
});
