import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cardIn, exchange, health, linesOf, sees, waitFor } from "../faults/support.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles, realClis } from "../support/real-clis.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";

const RUNTIMES = [...Object.keys(realClis), "api"];

/** The built gateway, with every real CLI signed in to the scripted model. */
async function startWithAll(agent = {}) {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const started = await startTelegramGateway({ providers: { stub: { baseUrl: `${stub.url}/v1` } } });
  const { gateway, chat } = started;
  const runtimes = Object.entries(realClis).map(([name, account]) => {
    const home = join(gateway.root, name);
    mkdirSync(home);
    return [name, { env: account(stub.url, home) }];
  });
  gateway.configure({ runtimes: Object.fromEntries(runtimes), agents: { main: agent } });
  await exchange(chat, "/runtime", "claude");
  return { ...started, stub };
}

test("one conversation goes through every runtime and back, and still knows its first fact", async () => {
  const { gateway } = await startWithAll();
  await gateway.execute("The bird is a pelican.");
  let previous = "pelican";
  for (const runtime of [...RUNTIMES.slice(1), "claude"]) {
    await gateway.execute(`/runtime ${runtime}`);
    for (const word of ["pelican", previous]) {
      expect(await gateway.execute(`RECALL[[${word}]]`)).toMatchObject({ runtime, response: "REMEMBERED" });
    }
    previous = `told-to-${runtime}`;
    expect((await gateway.execute(`The password is ${previous}. RECALL[[heron]]`)).response).toBe("FORGOTTEN");
  }
}, 180_000);

test.each(RUNTIMES)(
  "%s keeps to the three modes, takes a new direction and reaches the gateway's tools",
  async (runtime) => {
    const { gateway, chat, stub } = await startWithAll();
    const made = (file) => existsSync(join(gateway.workspace(), file));
    await gateway.execute(`/runtime ${runtime}`);
    await gateway.execute("/mode restricted");
    expect((await gateway.execute("RUN[[touch restricted]]")).state).toBe("done");
    putFiles(gateway.workspace(), { "note.txt": "platypus" });
    expect((await gateway.execute("RUN[[cat note.txt]]")).response).toContain("platypus");

    await exchange(chat, "/resume default", "Resumed");
    await exchange(chat, "/mode ask", "now ask");
    chat.say("RUN[[touch asked && echo per''mitted]]");
    await cardIn(chat);
    expect(made("asked")).toBe(false);
    chat.press("Allow once");
    await sees(chat, "permitted");

    await exchange(chat, "/mode yolo", "now yolo");
    chat.say(`RUN[[echo x > yolo; ${waitFor("go")}]]`);
    await expect.poll(() => linesOf(gateway, "yolo")).toHaveLength(1);
    expect(["restricted", "asked"].map(made)).toEqual([false, true]);
    await gateway.execute("/steer Be redirected. SAY[[ok]]");
    putFiles(gateway.workspace(), { go: "" });
    await expect.poll(() => JSON.stringify(stub.requests.at(-1).body)).toContain("Be redirected.");
    await expect.poll(async () => (await health(gateway)).turns).toEqual({ running: 0, queued: 0 });

    await exchange(chat, 'CALL[[send_message {"text": "mid-turn"}]]', "Sent.");
    expect(chat.texts()).toContain("mid-turn");
  },
  120_000,
);

test("the real claude's finished background command is delivered as a turn of its own", async () => {
  const { gateway, chat } = await startWithAll({ mode: "yolo" });
  const input = { command: waitFor("go"), run_in_background: true };
  await exchange(chat, `CALL[[Bash ${JSON.stringify(input)}]]`, "TOOL SAID");
  const [{ session_id }] = (await gateway.request("GET", "/api/v1/history/sessions")).body.sessions;
  const messages = async () =>
    (await gateway.request("GET", `/api/v1/history/sessions/${session_id}/messages`)).body.messages;
  await expect.poll(messages).toHaveLength(2);
  putFiles(gateway.workspace(), { go: "" });
  await expect
    .poll(async () => (await messages()).slice(2).map(({ content }) => content))
    .toEqual(["A background task finished.", "ok"]);
  await expect.poll(() => chat.texts().at(-1)).toBe("ok");
  await exchange(chat, "SAY[[next]]", "next");
}, 60_000);
