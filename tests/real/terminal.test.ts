import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { exchange } from "../faults/support.ts";
import { PROGRAM } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles, realClis } from "../support/real-clis.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";

const SOON = { timeout: 60_000, interval: 200 };
/** A slow CLI may take the keys twice. */
const WALRUS = expect.stringMatching(/^walrus RECALL/);
const RUNTIMES = ["claude", "codex"];
const LISTING = [...RUNTIMES, "copilot", "opencode"];

/** The first-run questions, as a person who uses the CLI has long since answered them. */
function settleIn(runtime, home, workspace) {
  if (runtime === "claude") {
    const projects = { [workspace]: { hasTrustDialogAccepted: true } };
    const customApiKeyResponses = { approved: ["dummy"] };
    putFiles(home, { ".claude.json": { hasCompletedOnboarding: true, customApiKeyResponses, projects } });
  } else if (runtime === "codex") {
    const settings = readFileSync(join(home, ".codex/config.toml"), "utf8");
    putFiles(home, { ".codex/config.toml": `${settings}[projects."${workspace}"]\ntrust_level = "trusted"\n` });
  }
}

/** A tmux server of the test's own, with one pane. */
function openTerminal(gateway, env, words) {
  const socket = join(gateway.root, "tmux");
  const options = { env: { ...gateway.env, ...env }, cwd: gateway.workspace(), encoding: "utf8", stdio: "pipe" };
  const tmux = (...args) => execFileSync("tmux", ["-S", socket, ...args], options);
  tmux("set", "-g", "remain-on-exit", "on", ";", "new-session", "-d", "-x", "150", "-y", "50", "env", ...words);
  let open = true;
  const close = () => {
    if (open) tmux("kill-server");
    open = false;
  };
  onTestFinished(close);
  const shows = (text) => expect.poll(() => tmux("capture-pane", "-p"), SOON).toMatch(text);
  /** A CLI drops keys while it starts, and takes an early Enter for part of a paste. */
  async function enter(text, answer) {
    const pressUntil = (keys, wanted) =>
      expect
        .poll(
          () => {
            const screen = tmux("capture-pane", "-p");
            if (!screen.match(wanted)) tmux("send-keys", ...keys);
            return screen;
          },
          { ...SOON, interval: 1000 },
        )
        .toMatch(wanted);
    await pressUntil(["C-u", text], new RegExp(text.replace(/\W/g, "\\$&")));
    await pressUntil(["Enter"], answer);
  }
  return { shows, enter, close };
}

async function setUp(runtime) {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const { gateway, chat, bot } = await startTelegramGateway({ agents: { main: {} } });
  await gateway.stop();
  const env = realClis[runtime](stub.url, gateway.root);
  settleIn(runtime, gateway.root, gateway.workspace());
  const main = { runtime, mode: "yolo", description: "Keeper of lighthouses" };
  gateway.configure({ runtimes: { claude: {}, [runtime]: { env } }, agents: { main } });
  await gateway.start();
  async function transcript() {
    const [{ session_id: id }] = (await gateway.request("GET", "/api/v1/history/sessions")).body.sessions;
    const { messages } = (await gateway.request("GET", `/api/v1/history/sessions/${id}/messages`)).body;
    return messages.map(({ content }) => content);
  }
  return { stub, gateway, chat, bot, env, transcript };
}

test.for(RUNTIMES)(
  "%s: attach holds the chat through a restart, until the terminal dies",
  { timeout: 300_000 },
  async (runtime) => {
    const { gateway, chat, transcript } = await setUp(runtime);
    await exchange(chat, "SAY[[pelican]]", "pelican");
    const terminal = openTerminal(gateway, {}, [process.execPath, PROGRAM, "attach"]);
    await terminal.shows("pelican");
    await terminal.enter("walrus RECALL[[pelican]]", "REMEMBERED");

    await exchange(chat, "RECALL[[walrus]]", "open in a terminal");
    await gateway.kill();
    await gateway.start();
    await exchange(chat, "SAY[[second]]", "number 2 in line");
    const again = await gateway.request("POST", "/api/v1/terminals", { pid: process.pid });
    expect(again.body.error.message).toContain("already open");

    terminal.close();
    await expect
      .poll(transcript, SOON)
      .toEqual([
        ...["SAY[[pelican]]", "pelican", WALRUS, "REMEMBERED"],
        ...["RECALL[[walrus]]", "REMEMBERED", "SAY[[second]]", "second"],
      ]);
  },
);

test("leaving the CLI gives the conversation back, with no gateway running", { timeout: 120_000 }, async () => {
  const { gateway, transcript } = await setUp("claude");
  await gateway.execute("SAY[[pelican]]");
  await gateway.stop();
  const terminal = openTerminal(gateway, {}, [process.execPath, PROGRAM, "attach", "default"]);
  await terminal.shows("pelican");
  await terminal.enter("walrus RECALL[[pelican]]", "REMEMBERED");
  await terminal.enter("/exit", "2 messages joined the transcript");
  await gateway.start();
  expect(await transcript()).toEqual(["SAY[[pelican]]", "pelican", WALRUS, "REMEMBERED"]);
});

test.for(LISTING)(
  "%s: an owner adopts a copy of a conversation that is still open",
  { timeout: 300_000 },
  async (runtime) => {
    const { stub, gateway, chat, env, transcript } = await setUp(runtime);
    chat.say("SAY[[pelican]]");
    await expect.poll(() => chat.texts().join(), SOON).toContain("pelican");
    const terminal = openTerminal(gateway, env, runtime === "codex" ? [runtime, "--no-daemon"] : [runtime]);
    // Until it has started, the terminal itself echoes the keys.
    if (runtime === "opencode") await terminal.shows("Ask anything");
    await terminal.enter("walrus RECALL[[nothing-yet]]", "FORGOTTEN");

    const listed = (await gateway.execute("/sessions")).response;
    expect(listed).toMatch(new RegExp(`Begun in a terminal:\n- .*\\(${runtime}, .*t1.\n\n`));
    const asMember = { token: await gateway.tokenFor("member") };
    expect((await gateway.execute("/sessions", "theirs", asMember)).response).not.toContain("terminal");
    expect(JSON.stringify(await gateway.execute("/resume t1", "theirs", asMember))).toContain("no such conversation");

    // Listing and reading each start the CLI.
    async function resume(times) {
      chat.say("/resume t1");
      await expect.poll(() => chat.texts().filter((text) => text.includes("Resumed")), SOON).toHaveLength(times);
    }
    await resume(1);
    chat.say("narwhal RECALL[[walrus]]");
    await expect.poll(() => chat.texts().join(), SOON).toContain("REMEMBERED");
    const request = JSON.stringify(stub.requests.at(-1).body);
    expect(request).toContain("Keeper of lighthouses");
    // Only a runtime that cannot copy its own session is briefed.
    expect(request.includes("earlier messages that you have not seen")).toBe(!RUNTIMES.includes(runtime));
    expect(await transcript()).toEqual([WALRUS, "FORGOTTEN", "narwhal RECALL[[walrus]]", "REMEMBERED"]);

    // The original has none of it.
    await resume(2);
    expect(await transcript()).toEqual([WALRUS, "FORGOTTEN"]);
  },
);
