import { join } from "node:path";
import Database from "better-sqlite3";
import type { BrowserContext, Page } from "playwright-core";
import type { Lab } from "../lab.ts";
import { medianOf, percentile, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { withBrowser } from "../subjects/browser.ts";
import { call } from "../subjects/http.ts";
import type { Subject } from "../subjects/subject.ts";

const MESSAGES = 5000;
const REPLY = `A reply with **marks** and \`code\`.\n\n- one\n- two\n\n\`\`\`ts\nconst total = items.map((item) => item.size);\n\`\`\`\n\n`;
const SCRIPT_BYTES = `performance.getEntriesByType("resource")
  .filter(({ name }) => name.endsWith(".js")).reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0)`;
const RECORD_FRAMES = `frameTimes = []; requestAnimationFrame(function note(ms) { frameTimes.push(ms); requestAnimationFrame(note); })`;

function fillSession(home: string): void {
  const database = new Database(join(home, "trunkline", "trunkline.db"));
  const insert = database.prepare(
    `INSERT INTO messages (sessionId, role, author, text, tools, files, scopeWord, atMs)
     VALUES ('long', ?, 'main', ?, '', '', '', ?)`,
  );
  database.transaction(() => {
    for (let count = 1; count <= MESSAGES; count++) {
      insert.run(count % 2 ? "user" : "assistant", `${count % 2 ? "" : REPLY}Message ${count}.`, Date.now());
    }
  })();
  database.close();
}

/** Measures in Chromium, signed in to a gateway that has one long session. */
function inBrowser(measure: (context: BrowserContext) => Promise<number>) {
  return (subject: Subject, lab: Lab) => {
    const home = lab.newHome();
    return using(subject(lab, { runtime: "api", home }), async ({ url }) => {
      await call(`${url}/api/v1/sessions/create`, { session_id: "long" });
      fillSession(home);
      return withBrowser(url, measure);
    });
  };
}

/** The page's own clock once the condition holds. The app's policy forbids the `eval` in `waitForFunction`. */
function timeWhen(page: Page, condition: string): Promise<number> {
  return page.evaluate(`new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The page did not get there in two minutes.")), 120000);
    const check = () => (${condition} ? resolve(performance.now()) : requestAnimationFrame(check));
    check();
  })`);
}

async function openLongSession(context: BrowserContext) {
  const page = await context.newPage();
  await page.goto("/ui/chat/long", { waitUntil: "commit" });
  const shownAtMs = await timeWhen(page, `document.body?.textContent.includes("Message ${MESSAGES}.")`);
  return { page, shownAtMs };
}

const webScript: Scenario = {
  name: "web-script",
  title: "Web: compressed script before the chat is usable",
  unit: "kB",
  target: { value: 250 },
  hasNoFloor: true,
  measure: inBrowser(async (context) => {
    const page = await context.newPage();
    await page.goto("/ui/chat");
    await page.getByText("What shall we work on?").waitFor();
    return Number(await page.evaluate(SCRIPT_BYTES)) / 1000;
  }),
};

const webOpen: Scenario = {
  name: "web-open",
  title: "Web: opening a 5,000-message session",
  unit: "ms",
  target: { value: 1000 },
  hasNoFloor: true,
  measure: inBrowser((context) =>
    medianOf(5, async () => {
      const { page, shownAtMs } = await openLongSession(context);
      await page.close();
      return shownAtMs;
    }),
  ),
};

const webStream: Scenario = {
  name: "web-stream",
  title: "Web: slow frames while streaming there",
  unit: "ms",
  target: { value: 50 },
  hasNoFloor: true,
  measure: inBrowser(async (context) => {
    const { page } = await openLongSession(context);
    await page.getByRole("textbox", { name: "Message" }).fill(`SLOW[[5]] SAY[[${REPLY.repeat(60)}]]`);
    await page.keyboard.press("Enter");
    await page.locator("[aria-busy] .markdown").waitFor();
    await page.evaluate(RECORD_FRAMES);
    await timeWhen(page, `!document.querySelector("[aria-busy]")`);
    const times = await page.evaluate<number[]>("frameTimes");
    const gaps = times.slice(1).map((ms, index) => ms - (times[index] ?? ms));
    return percentile(gaps, 0.95);
  }),
};

export const web = [webScript, webOpen, webStream];
