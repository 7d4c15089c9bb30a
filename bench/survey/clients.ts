// The `trunkline` command and the web app.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import type { BrowserContext, Request } from "playwright-core";
import { inProject } from "../lab.ts";
import { TOKEN } from "../subjects/http.ts";
import type { Probe } from "./probe.ts";

const COMMAND_LINES = [
  ...["agent", "channel", "user", "cron", "mesh", "skill", "hook"].map((noun) => [noun, "list"]),
  ["daemon", "status"],
  ["daemon", "logs"],
  ["config", "check"],
  ["config", "show"],
  ["login"],
  ["ask", "SAY[[hello]]"],
  ["ask", "/search word1"],
  ["ask", "--list-agents"],
];

export function cliProbes(home: string): Probe[] {
  const env = { PATH: process.env.PATH, TRUNKLINE_HOME: join(home, "trunkline"), TRUNKLINE_TOKEN: TOKEN };
  return COMMAND_LINES.map((words) => ({
    name: words.join(" "),
    run: () => promisify(execFile)(process.execPath, [inProject("dist/trunkline.js"), ...words], { env }),
  }));
}

/** In a new tab, until the page has its heading and every request but the event stream has been answered. */
async function openPage(context: BrowserContext, path: string): Promise<void> {
  const page = await context.newPage();
  const pending = new Set<Request>();
  page.on("request", (request) => request.url().includes("/events") || pending.add(request));
  page.on("requestfinished", (request) => pending.delete(request));
  page.on("requestfailed", (request) => pending.delete(request));
  await page.goto(path);
  await page.locator("main :is(h1, h2)").first().waitFor({ state: "attached" });
  while (pending.size > 0) await page.waitForTimeout(5);
  await page.close();
}

/** Every page that the app's navigation links to. */
export async function pageProbes(context: BrowserContext): Promise<Probe[]> {
  const page = await context.newPage();
  await page.goto("/ui");
  await page.locator("nav a[aria-current]").first().waitFor();
  const links = await page.locator("nav:has([aria-current]) a").all();
  const paths = await Promise.all(links.map(async (link) => (await link.getAttribute("href")) ?? ""));
  await page.close();
  const pages = new Set(paths.filter((path) => /^\/ui\/[\w-]+$/.test(path)));
  return [...pages].map((path) => ({ name: path, run: () => openPage(context, path) }));
}
