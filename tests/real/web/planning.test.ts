import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { button, checkPage, field, openApp } from "./support.ts";

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

it("Productivity moves a card by keyboard, mouse and touch, and follows an agent's work", async () => {
  const gateway = await startGateway();
  const other = { title: "Renew the certificate", priority: "urgent", project: "Ops", due_date: "2020-01-31" };
  await gateway.request("POST", "/api/v1/tasks", other);
  const page = await openApp(gateway, "/productivity");
  await button(page, "New task").click();
  await field(page, "Title").fill("Notes");
  await field(page, "Description").fill("SAY[[the notes are written]]");
  await button(page, "Save").click();
  const grip = button(page, "Move Notes");
  const over = (column) => page.locator(`[data-over][aria-label="${column}"]`).waitFor();
  const savedStatus = async () => (await gateway.request("GET", "/api/v1/tasks")).body.tasks[0].status;

  await page.getByRole("dialog").waitFor({ state: "detached" });
  await expect.poll(() => page.evaluate(() => document.activeElement.textContent)).toBe("New task");
  await grip.press("Space");
  await over("To do");
  // The drag listens for keys only from the next timer on.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  await page.keyboard.press("ArrowRight");
  await over("In progress");
  await page.keyboard.press("Space");
  await expect.poll(savedStatus).toBe("in_progress");
  await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe("Move Notes");

  const done = await centreOf(field(page, "Done"));
  await grip.hover();
  await page.mouse.down();
  await page.mouse.move(done.x, done.y, { steps: 4 });
  await over("Done");
  await page.mouse.up();
  await expect.poll(savedStatus).toBe("done");

  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", await centreOf(grip));
  await over("Done");
  await touch("touchMove", await centreOf(field(page, "To do")));
  await over("To do");
  await touch("touchEnd");
  await expect.poll(savedStatus).toBe("todo");
  await checkPage(page, "productivity-before");

  await button(page, "Hand Notes to an agent").click();
  await button(page, "Start").click();
  const result = field(page, "Done").getByRole("link", { name: "See the result" });
  await result.waitFor();
  await checkPage(page, "productivity");
  await result.click();
  await page.getByText("the notes are written", { exact: true }).first().waitFor();
});

it("Content Intel summarises an item, and Scheduler is hidden when it is off", async () => {
  const gateway = await startGateway({ scheduler: { enabled: false } });
  const page = await openApp(gateway, "/content-intel");
  await page.getByText("Nothing to read").waitFor();
  expect(await page.getByRole("link", { name: "Scheduler" }).count()).toBe(0);
  await button(page, "Add an item").click();
  await field(page, "Address").fill("https://example.com/backoff");
  await field(page, "Title").fill("SAY[[Wait longer each time.]]");
  await button(page, "Save").click();
  await button(page, "Summarise").click();
  await page.getByText("Wait longer each time.", { exact: true }).waitFor();
  await checkPage(page, "content-intel");
  await button(page, "Mark read").click();
  await page.getByRole("tab", { name: "Read 1" }).click();
  await button(page, "Archive").click();
  await page.getByRole("tab", { name: "Archived 1" }).waitFor();
});

it("Scheduler previews, makes, runs, edits, pauses and deletes a job", async () => {
  const gateway = await startGateway({ hooks: { audit: { event: "tool.after", command: "true" } } });
  const page = await openApp(gateway, "/scheduler", { expectedErrors: [/400.*preview/] });
  await page.getByText("Scheduler running").waitFor();
  await button(page, "New job").click();
  await field(page, "Name").fill("Standup");
  await field(page, "Task").fill("SAY[[all is well]]");
  await field(page, "Schedule").fill("whenever");
  await page.locator(".notice[data-tone=warn]").waitFor();
  await field(page, "Time zone").fill("Asia/Tokyo");
  await field(page, "Schedule").fill("weekdays at 9");
  await field(page, "Next runs")
    .getByText(/9:00:00.*UTC\+09:00/)
    .nth(4)
    .waitFor();
  await checkPage(page, "scheduler-form");
  await button(page, "Save").click();

  await button(page, "Run now").click();
  await button(page, "Standup").click();
  await page.getByText("all is well", { exact: true }).waitFor();
  await checkPage(page, "scheduler-results");
  await page.getByRole("tab", { name: "Logs" }).click();
  await page.getByText(/Z done/).waitFor();
  await button(page, "Close").click();

  await button(page, "Edit Standup").click();
  await field(page, "Name").fill("Briefing");
  await button(page, "Save").click();
  await button(page, "Pause Briefing").click();
  await page.getByText("Paused “Briefing”").waitFor();
  await page.getByText("paused", { exact: true }).waitFor();
  const { jobs } = (await gateway.request("GET", "/api/v1/scheduler/jobs")).body;
  expect(jobs).toMatchObject([{ schedule: "weekdays at 9", timezone: "Asia/Tokyo", status: "paused" }]);
  await checkPage(page, "scheduler");
  await button(page, "Delete Briefing").click();
  await button(page, "Delete").click();
  await page.getByText("No jobs yet").waitFor();
  await page.getByRole("tab", { name: "Hooks" }).click();
  await page.getByText("tool.after").waitFor();
});

it("Heartbeats lists a workspace's, makes one, and tells a quiet run from a failed one", async () => {
  const gateway = await startGateway();
  writeFileSync(join(gateway.workspace(), "heartbeat.md"), "## mail\nInterval: 1800\nInstruction: FAIL[[400]]\n");
  await expect.poll(async () => (await gateway.request("GET", "/crons")).body).toHaveLength(1);
  const page = await openApp(gateway, "/scheduler/heartbeats", { expectedErrors: [/400.*preview/] });
  const row = (hasText) => page.getByRole("listitem").filter({ hasText });
  await row("mail").getByText("defined in a workspace file").waitFor();
  expect(await button(page, "Delete mail").count()).toBe(0);

  await button(page, "New heartbeat").click();
  await field(page, "Name").fill("Disk");
  await field(page, "Task").fill("SAY[[HEARTBEAT_OK]]");
  await field(page, "Schedule").fill("every 2 hours");
  await button(page, "Save").click();
  await button(row("Every 2 hours"), "Run now").click();
  await row("Disk")
    .getByText(/^quiet/)
    .waitFor();
  await button(row("mail"), "Run now").click();
  await row("mail")
    .getByText(/^failed/)
    .waitFor();
  await checkPage(page, "heartbeats");
  await page.getByRole("tab", { name: "Jobs" }).click();
  await page.getByText("No jobs yet").waitFor();

  await page.getByRole("link", { name: "Command Center" }).click();
  await field(page, "Turns in 24 hours").getByText("2 heartbeat").waitFor();
  await page.getByRole("link", { name: "Connections", exact: true }).click();
  await row("Heartbeats").getByText("Failing: “mail”.").waitFor();
  await row("Skills").getByRole("link", { name: "Add one" }).waitFor();
  await row("Gateway tools")
    .getByText(/remember/)
    .waitFor();
});
