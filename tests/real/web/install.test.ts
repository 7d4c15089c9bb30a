import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launchChromiumProfile } from "../../support/chromium.ts";
import { startGateway } from "../../support/gateway.ts";

test("Chromium finds the app installable, before anyone signs in", async () => {
  const gateway = await startGateway();
  // Nothing is installable in a private window, which is what the other tests use.
  const profile = mkdtempSync(join(tmpdir(), "trunkline-profile-"));
  const context = await launchChromiumProfile(profile);
  onTestFinished(async () => {
    await context.close();
    rmSync(profile, { recursive: true, force: true, maxRetries: 3 });
  });
  const page = await context.newPage();
  const browser = await context.newCDPSession(page);
  async function obstaclesAt(path) {
    await page.goto(gateway.url + path);
    const { installabilityErrors } = await browser.send("Page.getInstallabilityErrors");
    return installabilityErrors.map(({ errorId }) => errorId);
  }

  expect(await obstaclesAt("/health")).toContain("no-manifest");
  expect(await obstaclesAt("/ui/")).toEqual([]);
  expect((await browser.send("Page.getAppManifest")).errors).toEqual([]);
});
