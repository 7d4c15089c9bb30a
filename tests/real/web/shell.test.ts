import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { checkPage, openApp } from "./support.ts";

test("the app opens on the chat, keeps a chosen theme and signs out leaving no draft", async () => {
  const page = await openApp(await startGateway());
  await page.waitForURL("**/ui/chat");
  await page.getByRole("button", { name: "Account" }).click();
  await page.getByLabel("Theme").selectOption("dark");
  await checkPage(page, "account");

  await page.goto(new URL("second-brain", page.url()).href);
  await page.getByRole("tab", { name: "Memory" }).click();
  await page.getByLabel("memory.md", { exact: true }).fill("Private.");
  await page.locator("html[data-theme=dark]").waitFor();
  await page.getByRole("button", { name: "Account" }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByText("trunkline login").waitFor();
  expect(await page.evaluate(() => Object.keys(localStorage))).toEqual(["theme"]);
});
