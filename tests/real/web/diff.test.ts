import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { busyRepository, TEN_LINES } from "../../support/repository.ts";
import { checkPage, openApp } from "./support.ts";

test("a turn's diff opens from the chat, shows markup as text, and undoes", async () => {
  const gateway = await startGateway({ agents: { main: { mode: "yolo" } } });
  const repo = busyRepository(gateway.workspace());
  const page = await openApp(gateway, "/chat");
  const edit = "sed -i s/^5$/five/ app.txt; echo '<b>new</b>' > page.html; echo KEY=hidden > .env; touch dist/new";
  await page.getByRole("textbox", { name: /message/i }).fill(`RUN[[${edit}]]`);
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByRole("button", { name: "View the diff" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("cell", { name: "<b>new</b>" }).waitFor();
  expect(await dialog.innerText()).toMatch(/may hold secrets.*five.*Not covered: dist\//s);
  expect(await dialog.innerText()).not.toContain("KEY=");
  await checkPage(page, "diff");
  await dialog.getByRole("button", { name: "Undo these changes" }).click();
  await page.getByText("Took back the changes").first().waitFor();
  expect(repo.read("app.txt")).toBe(TEN_LINES);
});
