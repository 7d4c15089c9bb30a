import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { runtimeContract } from "../../../tests/support/runtime-contract.ts";
import { runTurn, setUpRuntime, startTurn } from "../../../tests/support/runtime-harness.ts";
import { findProcess } from "../process/table.ts";
import { createRuntime } from "./index.ts";

const command = fileURLToPath(new URL("../../../tests/support/scripted-claude.mjs", import.meta.url));
const subject = {
  createRuntime,
  launch: ({ home }) => ({ command, env: { SCRIPTED_CLAUDE_LOG: join(home, "log.jsonl") } }),
  readCall: (path) => `Read ${JSON.stringify({ file_path: path })}`,
  writeCall: (path, content) => `Write ${JSON.stringify({ file_path: path, content })}`,
};

function logged(home: string, type: string) {
  const lines = readFileSync(join(home, "log.jsonl"), "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.type === type);
}

describe("the contract", () => runtimeContract(subject));

describe("starting", () => {
  it("keeps prompts and the token out of the arguments, and leaves no file with the token", async () => {
    const { open, home, tools, scratchFolder } = await setUpRuntime(subject);
    const connection = await open({ systemPrompt: "wombat", args: ["--mine"], model: "--evil" });
    await runTurn(connection, "quokka", { context: "numbat", missed: [{ role: "user", text: "bilby" }] });
    const [spawn] = logged(home, "spawn");
    expect(JSON.stringify([spawn.args, spawn.env])).not.toMatch(
      new RegExp(`wombat|quokka|numbat|bilby|${tools.token}`),
    );
    expect(spawn.args[0]).toBe("--mine");
    expect(spawn.args).toContain("--model=--evil");
    expect(readdirSync(scratchFolder)).toEqual([]);
    const texts = logged(home, "prompt")[0].content.map((block) => block.text);
    expect(texts).toEqual([expect.stringContaining("User: bilby"), "numbat", "quokka"]);
  });

  it("never offers the owner's login to a provider", async () => {
    const { open, home } = await setUpRuntime(subject);
    const provider = { api: "anthropic", baseUrl: "http://127.0.0.1/proxy/v1/" };
    await open({ provider, env: { CLAUDE_CODE_OAUTH_TOKEN: "login", ANTHROPIC_AUTH_TOKEN: "login" } });
    const { env } = logged(home, "spawn")[0];
    expect(env).toMatchObject({ ANTHROPIC_API_KEY: "none", ANTHROPIC_BASE_URL: "http://127.0.0.1/proxy" });
    expect(Object.values(env)).not.toContain("login");
  });

  it.each([
    [{ command: "/no/such/claude" }, "not-installed", /npm install/],
    [{ env: { SCRIPTED_CLAUDE_START: "old" } }, "not-installed", /version.*npm install/],
    [{ workspace: "/no/such/folder" }, "rejected", /workspace folder/],
    [{ provider: { api: "openai" } }, "rejected", /"anthropic"/],
    [{ mcpServers: { trunkline: { command: "true", args: [], env: {} } } }, "rejected", /rename/],
    [{ env: { SCRIPTED_CLAUDE_START: "crash" } }, "crash", /^[^/]*unexpectedly[^/]*$/],
  ])("refuses %j, leaving nothing behind", async (changes, kind, message) => {
    const { open, store, scratchFolder } = await setUpRuntime(subject);
    await expect(open(changes)).rejects.toMatchObject({ kind, message: expect.stringMatching(message) });
    expect(store.all("SELECT * FROM processes")).toEqual([]);
    expect(readdirSync(scratchFolder)).toEqual([]);
  });
});

describe("a turn", () => {
  it("separates the text before and after a tool call", async () => {
    const { open } = await setUpRuntime(subject);
    const { text } = await runTurn(await open(), "BEFORE[[Looking.]] RUN[[echo found]]");
    expect(text).toBe("Looking.\n\nTOOL SAID: found");
  });

  it("passes on a question, and refuses an unknown request at once", async () => {
    const { open } = await setUpRuntime(subject);
    const connection = await open();
    const ask = async ({ text, options }) => `${text} ${options}`;
    const answered = await runTurn(connection, "PESTER[[Ship?]]", { ask });
    expect(answered.text).toContain('"Ship?"="Ship? Yes,No". UNKNOWN REQUEST: error');
    expect((await runTurn(connection, "PESTER[[Ship?]]")).text).toMatch(/Nobody answered.*REQUEST: error/);
  });

  it("looks past an empty result", async () => {
    const { open } = await setUpRuntime(subject);
    const connection = await open();
    expect((await runTurn(connection, "EMPTY[[]] SAY[[real]]")).text).toBe("real");
    expect((await runTurn(connection, "SAY[[next]]")).text).toBe("next");
  });

  it("gets neither the text nor the tool calls of a turn that nobody asked for", async () => {
    const { open, workspace } = await setUpRuntime(subject);
    const connection = await open();
    await runTurn(connection, "UNASKED[[stray]]");
    expect(await runTurn(connection, "SAY[[mine]]")).toMatchObject({ text: "mine", gated: [] });
    expect(existsSync(join(workspace, "unasked.txt"))).toBe(false);
  });

  it("is charged only its own cost after a resume", async () => {
    const { open } = await setUpRuntime(subject);
    const { end } = await runTurn(await open(), "RUN[[true]]");
    const { ofType } = await runTurn(await open({}, end.resumeToken), "hello");
    expect(ofType("usage")).toMatchObject([{ usage: { inputTokens: 100, costUsd: 1 / 1024 } }]);
  });
});

describe("trouble", () => {
  it("ends a CLI that ignores a cancel, and its child, before confirming", async () => {
    const { open, workspace } = await setUpRuntime(subject);
    const file = join(workspace, "beats");
    const connection = await open();
    const turn = startTurn(connection, `STUBBORN[[${file}]]`);
    await expect.poll(() => existsSync(file) && readFileSync(file, "utf8")).toMatch(/\n/);
    turn.cancel();
    expect((await turn.done).end.type).toBe("cancelled");
    expect([connection.pid, Number.parseInt(readFileSync(file, "utf8"), 10)].filter(findProcess)).toEqual([]);
    expect(connection.alive).toBe(false);
  });

  it("reports a crash without its output, and with a token to carry on", async () => {
    const { open } = await setUpRuntime(subject);
    const connection = await open();
    const { end } = await runTurn(connection, "CRASH[[echo quokka]]");
    expect(end.failure).toMatchObject({ kind: "crash", message: expect.not.stringContaining("/secret") });
    expect(connection.alive).toBe(false);
    expect((await runTurn(await open({}, end.resumeToken), "RECALL[[quokka]]")).text).toBe("REMEMBERED");
  });

  it("says how to sign in", async () => {
    const { open } = await setUpRuntime(subject);
    const { end } = await runTurn(await open({ env: { SCRIPTED_CLAUDE_START: "signed-out" } }), "hello");
    expect(end.failure).toMatchObject({
      kind: "auth",
      message: expect.stringContaining("claude auth login"),
    });
  });

  it("gives a quota's reset time, and does not sit out a long pause", async () => {
    const { open } = await setUpRuntime(subject);
    const connection = await open();
    const limited = await runTurn(connection, "QUOTA[[2000000000]]");
    expect(limited.end.failure).toMatchObject({ kind: "quota", resetsAtMs: 2_000_000_000_000 });
    const { end } = await runTurn(connection, "BACKOFF[[429]]");
    expect(end.failure.kind).toBe("quota");
    expect(end.failure.resetsAtMs).toBeGreaterThan(Date.now());
  });
});
