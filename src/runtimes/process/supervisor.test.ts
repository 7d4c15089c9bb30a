import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Store } from "../../store/store.ts";
import { JsonLines, MAX_LINE_BYTES } from "./json-lines.ts";
import { runShell } from "./shell.ts";
import { processSchema, Supervisor } from "./supervisor.ts";
import { findProcess } from "./table.ts";

const place = { cwd: tmpdir(), env: { PATH: process.env.PATH } };

function setUp() {
  const store = new Store(":memory:");
  store.migrate([processSchema]);
  const supervisor = new Supervisor(store);
  onTestFinished(() => supervisor.stopAll());
  const start = (script: string) => supervisor.spawn({ command: "bash", args: ["--norc", "-c", script], ...place });
  const shell = (command: string, changes = {}) =>
    runShell(supervisor, { command, ...place, timeoutMs: 30_000, maxOutputChars: 1000, ...changes });
  return { store, supervisor, start, shell, records: () => store.all("SELECT * FROM processes") };
}

async function printedPid(child): Promise<number> {
  const pid = Number(String(await once(child.process.stdout, "data")));
  expect(findProcess(pid)).toBeDefined();
  return pid;
}

describe("the supervisor", () => {
  it.each([
    ["is a plain child", "sleep 300 & echo $!; wait"],
    ["ignores SIGTERM", `bash -c 'trap "" TERM; echo $$; sleep 300' & wait`],
    ["has cleared its environment", `env -i /bin/bash -c 'echo $$; exec /bin/sleep 300' & wait`],
    ["was orphaned in a group of its own", "set -m; sleep 300 & echo $!"],
  ])("ends a descendant that %s", async (_, script) => {
    const { start, records } = setUp();
    const child = await start(script);
    const pid = await printedPid(child);
    await child.stop();
    expect([pid, child.process.pid].filter(findProcess)).toEqual([]);
    expect(records()).toEqual([]);
  });

  it("reports an exit while the disk refuses every write", async () => {
    const { store, start } = setUp();
    const child = await start("read; exit 3");
    const lines = new JsonLines(child, () => {});
    store.run("PRAGMA query_only = ON");
    lines.send({});
    expect(await lines.ended).toMatchObject({ exitCode: 3 });
  });

  it("ends a detached process that is between two programs", async () => {
    const { shell } = setUp();
    const command = `setsid ${"env ".repeat(30)} sleep 60 >/dev/null 2>&1 & echo $!; sleep 0.003`;
    for (let attempt = 0; attempt < 10; attempt++) {
      const { output } = await shell(command);
      expect(findProcess(Number(output))).toBeUndefined();
    }
  });

  it("loses no output when the gateway stalls as a command ends", async () => {
    const { supervisor } = setUp();
    const folder = mkdtempSync(join(tmpdir(), "trunkline-stall-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const stall = () =>
      spawnSync("sh", ["-c", "touch go; sleep 1.1; until test -e said; do sleep 0.05; done"], { cwd: folder });
    const stalling = {
      spawn: async (request) => ({ ...(await supervisor.spawn(request)), stop: async () => setImmediate(stall) }),
    };
    const command = "(until test -e go; do sleep 0.05; done; echo late; touch said) &";
    const request = { ...place, command, cwd: folder, timeoutMs: 30_000, maxOutputChars: 100 };
    expect((await runShell(stalling, request)).output).toBe("late\n");
  });

  it("ends an orphan with no marker that stayed in the group", async () => {
    const child = await setUp().start(`env -i /bin/bash -c 'echo $$; exec /bin/sleep 300' &`);
    const pid = await printedPid(child);
    await child.exited;
    await child.stop();
    expect(findProcess(pid)).toBeUndefined();
  });

  it("ends what a crashed gateway left, but not a stranger that now has a recorded pid", async () => {
    const { store, start, records } = setUp();
    const pid = await printedPid(await start("sleep 300 & echo $!; wait"));
    const stranger = spawn("sleep", ["300"], { detached: true });
    onTestFinished(() => void stranger.kill());
    store.run("INSERT INTO processes VALUES ('p_old', ?, '1')", stranger.pid);

    await new Supervisor(store).endLeftovers();
    expect(findProcess(pid)).toBeUndefined();
    expect(findProcess(stranger.pid)).toBeDefined();
    expect(records()).toEqual([]);
  });

  it("rejects a missing program, and keeps no record", async () => {
    const { supervisor, records } = setUp();
    const request = { command: "/no/such/program", args: [], ...place };
    await expect(supervisor.spawn(request)).rejects.toMatchObject({ code: "ENOENT" });
    expect(records()).toEqual([]);
  });
});

describe("runShell", () => {
  it("passes input, and gives the output and exit code", async () => {
    const result = await setUp().shell("cat >&2; exit 3", { stdin: "café" });
    expect(result).toEqual({ output: "café", exitCode: 3, timedOut: false });
  });

  it("does not read the user's start-up file", async () => {
    const home = mkdtempSync(join(tmpdir(), "trunkline-shell-"));
    onTestFinished(() => rmSync(home, { recursive: true }));
    writeFileSync(join(home, ".bashrc"), "export API_KEY=dummy");
    const { output } = await setUp().shell('echo "[$API_KEY]"', { env: { ...place.env, HOME: home } });
    expect(output).toBe("[]\n");
  });

  it("keeps both ends of a long output", async () => {
    const { output } = await setUp().shell("printf start; printf '%0100000d' 0; printf end", {
      maxOutputChars: 10,
    });
    expect(output).toBe("start\n[99998 characters left out]\n00end");
  });

  it("does not wait for a background command, and ends it", async () => {
    const { output, exitCode } = await setUp().shell("sleep 300 & echo $!");
    expect({ output, exitCode }).toEqual({ output: expect.stringMatching(/^\d+\n$/), exitCode: 0 });
    expect(findProcess(Number(output))).toBeUndefined();
  });

  it("stops at the timeout", async () => {
    expect(await setUp().shell("sleep 300", { timeoutMs: 20 })).toMatchObject({
      exitCode: null,
      timedOut: true,
    });
  });

  it("stops on abort", async () => {
    const controller = new AbortController();
    const running = setUp().shell("sleep 300", { signal: controller.signal });
    controller.abort();
    expect(await running).toMatchObject({ exitCode: null, timedOut: false });
  });
});

describe("JsonLines", () => {
  it("splits only at line feeds, and keeps other output for the log", async () => {
    const text = `a\u2028b${"é".repeat(200_000)}`;
    const messages = [];
    const child = await setUp().start("echo banner; echo null; head -n 1; printf '{}\\r\\n'; echo oops >&2; exit 2");
    const lines = new JsonLines(child, (message) => messages.push(message));
    lines.send({ text });
    const { exitCode, stderrTail } = await lines.ended;
    expect(messages).toEqual([{ text }, {}]);
    expect(exitCode).toBe(2);
    expect(stderrTail.trim().split("\n").sort()).toEqual(["banner", "null", "oops"]);
  });

  it("ends a program whose line passes the limit", async () => {
    const child = await setUp().start(`head -c ${MAX_LINE_BYTES + 1} /dev/zero; sleep 300`);
    const { error } = await new JsonLines(child, () => {}).ended;
    expect(error.message).toContain("A line of output passed");
    expect(findProcess(child.process.pid)).toBeUndefined();
  });
});
