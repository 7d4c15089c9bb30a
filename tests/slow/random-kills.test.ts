import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { health, isAlive, linesOf, YOLO } from "../faults/support.ts";
import { OWNER, startTelegramGateway } from "../support/telegram-gateway.ts";

const SEED = Number(process.env.KILL_SEED ?? 7);
const KILLS = Number(process.env.KILLS ?? 6);
const LANES = ["private", "topic", "group", "http"];

const input = fc.record({ lane: fc.constantFrom(...LANES), acts: fc.boolean(), gapMs: fc.nat(40) });
const round = fc.record({
  inputs: fc.array(input, { minLength: 5, maxLength: 7 }),
  /** The kill follows this many prompts, so that it falls amid the work on a slow machine too. */
  prompts: fc.nat(4),
  delayMs: fc.nat(120),
});

function read(gateway, sql) {
  const database = new Database(join(gateway.home, "trunkline.db"), { readonly: true });
  const rows = database.prepare(sql).all();
  database.close();
  return rows;
}

test("kills at random moments lose no message, keep the order, repeat no action and leave no process", async () => {
  const { gateway, bot, chat } = await startTelegramGateway(YOLO);
  const chats = { private: chat, topic: bot.group(-100, OWNER).topic(7), group: bot.group(-200, OWNER) };
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: "http" });
  const accepted = [];

  async function send({ lane, acts }) {
    const name = `${lane}-${accepted.length}x`;
    const text = acts ? `RUN[[echo ${name} >> log; echo $$ >> pids; sleep 0.1; echo ${name}]]` : `SAY[[${name}]]`;
    if (lane === "http") {
      const { status } = await gateway.request("POST", "/api/v1/sessions/http/turns", { query: text });
      expect(status).toBeLessThan(300);
    } else {
      chats[lane].say(lane === "private" ? text : `@coder_bot ${text}`);
    }
    accepted.push({ lane, name, text, acts });
  }

  for (const { inputs, prompts, delayMs } of fc.sample(round, { seed: SEED, numRuns: KILLS, unbiased: true })) {
    const promptsBefore = gateway.claudeLog("prompt").length;
    for (const one of inputs) await sleep(one.gapMs).then(() => send(one));
    await expect.poll(() => gateway.claudeLog("prompt").length).toBeGreaterThanOrEqual(promptsBefore + prompts);
    await sleep(delayMs);
    await gateway.kill();
    await gateway.start();
  }
  const ended = () => read(gateway, "SELECT * FROM turns WHERE finishedAtMs IS NOT NULL ORDER BY messageId");
  await expect.poll(() => ended().length, { timeout: 40_000, interval: 100 }).toBe(accepted.length);
  await expect.poll(() => read(gateway, "SELECT * FROM outbox WHERE state != 'sent'")).toEqual([]);
  expect((await health(gateway)).turns).toEqual({ running: 0, queued: 0 });

  const actions = linesOf(gateway, "log");
  for (const lane of LANES) {
    const inputs = accepted.filter((one) => one.lane === lane);
    const turns = ended().filter(({ text }) => text.includes(`${lane}-`));
    expect(turns.map(({ text }) => text)).toEqual(inputs.map(({ text }) => text));
    const done = inputs.filter((_, index) => turns[index].state === "done");
    const cut = inputs.filter((_, index) => turns[index].state === "interrupted" && inputs[index].acts);
    expect(done.length + cut.length).toBe(inputs.length);

    const due = inputs.filter((one) => one.acts && (done.includes(one) || actions.includes(one.name)));
    expect(actions.filter((name) => name.startsWith(lane))).toEqual(due.map(({ name }) => name));
    if (lane === "http") continue;
    // Telegram has no idempotency key, so a send that a kill cut short may show twice.
    const texts = chats[lane].texts();
    const answers = new Set(
      texts.flatMap((text) => /^(?:TOOL SAID: )?(\w+-\d+x)(?:$|\n\nChanged)/.exec(text)?.[1] ?? []),
    );
    const names = done.map(({ name }) => name);
    expect([...answers].filter((name) => names.includes(name))).toEqual(names);
    expect(texts.filter((text) => text.includes("Interrupted")).length).toBeGreaterThanOrEqual(cut.length);
  }

  await gateway.stop();
  const pids = [...gateway.claudeLog("spawn").map(({ pid }) => pid), ...linesOf(gateway, "pids")];
  expect(pids.filter(isAlive)).toEqual([]);
}, 120_000);
