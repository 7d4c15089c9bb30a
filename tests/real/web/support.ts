// The built gateway's web app in real Chromium.
//
//   const page = await openApp(await startGateway(), "/chat");   // signed in as the owner
//   await page.getByRole("button", { name: "Send" }).click();
//   await checkPage(page, "chat");                               // axe; with SCREENSHOTS=1, four pictures too
//
// A test fails at its end if the page logged an error or asked another host for anything.
import axe from "axe-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { launchChromium } from "../../support/chromium.ts";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 800 };
/** Far above any real wait, so that a busy machine fails nothing. */
const PATIENCE_MS = 60_000;
const SCREENSHOTS = ".cache/screenshots";

// A test walks through a whole page, with several accessibility scans.
vi.setConfig({ testTimeout: 180_000 });

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const field = (within, label) => within.getByLabel(label, { exact: true });

let launching = null;
afterAll(async () => (await launching)?.close());

/** `user: null` stays signed out. `expectedErrors` are patterns, such as /409/ for a refusal that the test provokes. */
export async function openApp(gateway, path = "/", { user, viewport = DESKTOP, expectedErrors = [] } = {}) {
  launching ??= launchChromium();
  const context = await (await launching).newContext({ viewport, reducedMotion: "reduce" });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on("console", (message) => {
    const text = `${message.text()} (${message.location().url})`;
    if (message.type() === "error" && !expectedErrors.some((pattern) => pattern.test(text))) faults.push(text);
  });
  context.on("request", (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol !== "data:" && origin !== gateway.url) faults.push(`A request went to ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });

  if (user !== null) {
    const link = await gateway.request("POST", "/api/v1/auth/links", { user });
    await context.request.get(link.body.url);
  }
  const page = await context.newPage();
  await page.goto(`${gateway.url}/ui${path}`);
  return page;
}

async function seriousFindings(page) {
  const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

/** Desktop and phone, light and dark, as .cache/screenshots/<name>-phone-dark.png and so on. */
export async function screenshots(page, name) {
  const before = page.viewportSize();
  for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${SCREENSHOTS}/${name}-${size}-${colorScheme}.png` });
    }
  }
  await page.setViewportSize(before);
}

/** Fails on a serious axe finding that lasts: a scan takes a while, and the page may change under it. */
export async function checkPage(page, name) {
  if (process.env.SCREENSHOTS) await screenshots(page, name);
  await page.evaluate(axe.source);
  await expect.poll(() => seriousFindings(page), { timeout: PATIENCE_MS }).toEqual([]);
}
