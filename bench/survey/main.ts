// Times the features through each interface that offers them, on an empty store and on the large one.
import { setTimeout as sleep } from "node:timers/promises";
import { inProject, type Lab, openLab } from "../lab.ts";
import { largeHome } from "../large-store.ts";
import { medianOf, millisecondsFor, percentile, settle, using } from "../measure.ts";
import { format, markdownTable } from "../report.ts";
import { withBrowser } from "../subjects/browser.ts";
import { call } from "../subjects/http.ts";
import { trunkline } from "../subjects/trunkline.ts";
import { cliProbes, pageProbes } from "./clients.ts";
import { chatProbes, commandProbes, toolProbes } from "./conversation.ts";
import type { Probe } from "./probe.ts";
import { routeProbes } from "./routes.ts";

const SAMPLES = 3;
/** Lets what a probe has set off, such as the rest of a reply, finish before the next. */
const PAUSE_MS = 60;
const OWNER = { id: 1001, name: "Owner" };

interface Timing {
  through: string;
  name: string;
  ms: number;
}

async function survey(lab: Lab, home: string): Promise<Timing[]> {
  const timings: Timing[] = [];
  async function time(through: string, probes: Probe[]): Promise<void> {
    console.error(`Timing ${through}…`);
    for (const { name, run } of probes) {
      const ms = await medianOf(SAMPLES, () => sleep(PAUSE_MS).then(() => millisecondsFor(run)));
      timings.push({ through, name, ms });
    }
  }

  // By a computed path, which keeps test code out of the type check.
  const { startFakeTelegram } = await import(inProject("tests/support/fake-telegram/index.ts"));
  const platform = await startFakeTelegram();
  const bot = platform.addBot();
  const telegram = { apiUrl: platform.url, token: bot.token, ownerId: OWNER.id };
  await using(trunkline(lab, { runtime: "api", home, telegram }), async ({ url }) => {
    await settle();
    await call(`${url}/api/v1/sessions/create`, { session_id: "survey", mode: "yolo" });
    await time("Telegram", chatProbes(bot.privateChat(OWNER)));
    await time("HTTP", await routeProbes(url, "survey"));
    await time("Agent tools", toolProbes(url, "survey"));
    await time("Commands over HTTP", commandProbes(url, "survey"));
    await time("Command line", cliProbes(home));
    await withBrowser(url, async (context) => time("Web pages", await pageProbes(context)));
  }).finally(() => platform.close());
  return timings;
}

function summaryOf(timings: Timing[]): string[] {
  const times = timings.map(({ ms }) => ms);
  const [slowest] = timings.toSorted((a, b) => b.ms - a.ms);
  return [`${format(percentile(times, 0.5))} ms`, `${format(slowest?.ms ?? 0)} ms, \`${slowest?.name}\``];
}

const lab = await openLab();
try {
  const empty = await survey(lab, lab.newHome());
  const large = await survey(lab, await largeHome());
  const rows = empty.map(({ through, name, ms }, index) => [through, name, format(ms), format(large[index]?.ms ?? 0)]);
  console.log(`${markdownTable(["Through", "Use", "Empty, ms", "Large, ms"], rows)}\n`);

  const summary = [...new Set(empty.map(({ through }) => through))].map((through) => {
    const only = (timings: Timing[]) => timings.filter((timing) => timing.through === through);
    return [through, String(only(empty).length), ...summaryOf(only(empty)), ...summaryOf(only(large))];
  });
  const headings = ["Through", "Uses", "Median, empty", "Slowest, empty", "Median, large", "Slowest, large"];
  console.log(markdownTable(headings, summary));
} finally {
  lab.close();
}
