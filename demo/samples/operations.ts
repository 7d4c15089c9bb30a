import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { addDays } from "../../src/core/calendar.ts";
import type { Sample } from "../sample.ts";

// By its address, since test code is not strictly typed and a plain import would bring it into the type check.
const { startFakeTelegram } = await import(new URL("../../tests/support/fake-telegram/index.ts", import.meta.url).href);
const telegram = await startFakeTelegram();
const bot = telegram.addBot("sample_bot");
const question = { prompt: "Sample: is the build green?", reply: "Sample reply: yes, every check passed." };

/** No route writes the past, so these made-up days go straight into the ledger. */
function addPastUsage(home: string, today: string): void {
  const store = new Database(join(home, "trunkline.db"));
  const insert = store.prepare("INSERT INTO usage VALUES (?, ?, 'sample-member', 'api', 0, ?, ?, ?, 0, ?, 0, 0)");
  for (let daysAgo = 0; daysAgo < 30; daysAgo++) {
    const turns = daysAgo % 7 > 4 ? 4 : 12 + ((daysAgo * 11) % 17);
    for (const [agent, share] of Object.entries({ coder: 1, writer: 0.25 })) {
      const own = Math.ceil(turns * share);
      insert.run(addDays(today, -daysAgo), agent, own, own * 24_000, own * 900, own * 0.09);
    }
  }
  store.close();
}

export const operations: Sample = {
  config: {
    channels: {
      telegram: {
        apiUrl: telegram.url,
        accounts: { main: { token: bot.token }, sample: { token: "1:sample-revoked" } },
      },
    },
  },
  scenes: [question],
  async seed(api, home) {
    await api("PATCH", "/api/v1/settings", {
      agents: { coder: { budget: { dailyUsd: 5, monthlyUsd: 100 } } },
      users: { demo: { ids: ["telegram:1001"] }, "sample-member": { ids: ["telegram:1002"], budget: { dailyUsd: 3 } } },
    });
    addPastUsage(home, (await api<{ since: string }>("GET", "/api/v1/usage?days=1")).since);
    await api("POST", "/api/v1/tokens", { user: "sample-member", label: "Sample: a backup script" });
    await api("POST", "/api/v1/tasks", { title: "Sample: renew the domain", project: "To-do" });

    // The owner's chat must exist, to be told of the stranger.
    bot.privateChat({ id: 1001, name: "Sample owner" });
    bot.failWhen("sendMessage", ({ text }: { text: string }) => text === question.reply, {
      status: 403,
      description: "Sample refusal",
    });
    bot.privateChat({ id: 1002, name: "Sample member" }).say(question.prompt);
    bot.privateChat({ id: 1003, name: "Sample stranger" }).say("Hello");
    while ((await api<{ undelivered: number }>("GET", "/api/v1/stats")).undelivered === 0) await sleep(50);
    // So that Retry succeeds.
    bot.clearFailures();
  },
  close: () => telegram.close(),
};
