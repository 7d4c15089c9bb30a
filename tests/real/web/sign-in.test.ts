import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { MEMBER, startTelegramGateway } from "../../support/telegram-gateway.ts";
import { checkPage, openApp } from "./support.ts";

test("a member signs in with a code from their chat, sees only their own, and is put out when blocked", async () => {
  const { gateway, bot } = await startTelegramGateway({ limits: { signInCodeSeconds: 600 } });
  await gateway.execute("the owner's plans");
  const page = await openApp(gateway, "/", { user: null, expectedErrors: [/401/] });
  await page.getByLabel("User name").fill("Member");
  await checkPage(page, "sign-in");
  await page.keyboard.press("Enter");
  const chat = bot.privateChat(MEMBER);
  await expect.poll(() => chat.texts().join()).toMatch(/\d{6}/);
  expect(chat.texts().join()).toContain("lasts 10 minutes");
  const [code] = chat.texts().join().match(/\d{6}/);

  await page.getByLabel("Six-digit code").fill(code === "000000" ? "000001" : "000000");
  await page.keyboard.press("Enter");
  await page.getByText("That code is wrong").waitFor();
  await page.getByLabel("Six-digit code").fill(code);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText("No conversations yet").waitFor();

  gateway.configure({ users: { ...gateway.config.users, member: { blocked: true } } });
  await page.getByLabel("User name").waitFor();
});

test("the link from `trunkline login` ends in the app, once", async () => {
  const gateway = await startGateway();
  const [link] = (await gateway.cli("login")).stdout.match(/http\S+/);
  const page = await openApp(gateway, "/", { user: null });
  await page.goto(link);
  await page.getByText("What shall we work on?").waitFor();
  await page.context().clearCookies();
  await page.goto(link);
  await page.getByText("has been used or has expired").waitFor();
});
