import type { Browser, BrowserContext } from "playwright-core";
import { inProject } from "../lab.ts";
import { call } from "./http.ts";

/** Runs `use` in a Chromium that is signed in to this gateway. */
export async function withBrowser<Result>(url: string, use: (context: BrowserContext) => Promise<Result>) {
  // By a computed path, which keeps test code out of the type check.
  const { launchChromium } = await import(inProject("tests/support/chromium.ts"));
  const browser: Browser = await launchChromium();
  try {
    const context = await browser.newContext({ baseURL: url });
    await context.request.get(JSON.parse(await call(`${url}/api/v1/auth/links`, {})).url);
    return await use(context);
  } finally {
    await browser.close();
  }
}
