// What every runtime must do, driven through the scripted model's directives.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { findProcess } from "../../src/runtimes/process/table.ts";
import { runTurn, type Subject, setUpRuntime, startTurn } from "./runtime-harness.ts";

export interface ContractSubject extends Subject {
  /** The inside of a `CALL[[…]]` that reads a file with the runtime's own tool: `Read {"file_path": "…"}`. */
  readCall(path: string): string;
  writeCall(path: string, text: string): string;
  /** Cases that do not apply, by title, each with its reason. */
  skip?: Partial<Record<keyof typeof cases, string>>;
}

const ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const refuse = async () => ({ allowed: false, reason: "Not on a Sunday." });

async function startLongCommand(connection, workspace: string) {
  const file = join(workspace, "pid");
  const turn = startTurn(connection, "RUN[[echo $$ > pid; while true; do sleep 1; done]]");
  await expect.poll(() => existsSync(file) && readFileSync(file, "utf8")).toMatch(/^\d+\n/);
  return { turn, pid: Number(readFileSync(file, "utf8")) };
}

function failsAs(status: number, kind: string) {
  return async ({ open }) => {
    const { end, text } = await runTurn(await open(), `FAIL[[${status}]]`);
    expect(end).toMatchObject({ type: "failed", failure: { kind } });
    expect(end.failure.message).not.toMatch(/[\n{]/);
    expect(text).toBe("");
  };
}

const cases = {
  "streams an answer in pieces": async ({ open }) => {
    const { text, end, ofType } = await runTurn(await open(), "SLOW[[5]] SAY[[naïve \u2028 café 🙂 three]]");
    expect(text).toBe("naïve \u2028 café 🙂 three");
    expect(ofType("text").length).toBeGreaterThan(1);
    expect(end.type).toBe("finished");
  },

  "reports each turn's own usage": async ({ open }) => {
    const connection = await open();
    for (const prompt of ["SAY[[one]]", "SAY[[two]]"]) {
      const usages = (await runTurn(connection, prompt)).ofType("usage").map((event) => event.usage);
      const sum = (key: string) => usages.reduce((total, usage) => total + usage[key], 0);
      expect([sum("inputTokens"), sum("outputTokens")]).toEqual([100, 10]);
    }
  },

  "remembers earlier turns, and only its own": async ({ open }) => {
    const connection = await open();
    await runTurn(connection, "The word is quokka. SAY[[noted]]");
    expect((await runTurn(connection, "RECALL[[quokka]]")).text).toBe("REMEMBERED");
    expect((await runTurn(await open(), "RECALL[[quokka]]")).text).toBe("FORGOTTEN");
  },

  "resumes a conversation from its token": async ({ open }) => {
    const first = await open();
    const { end } = await runTurn(first, "The word is quokka. SAY[[noted]]");
    await first.close();
    expect((await runTurn(await open({}, end.resumeToken), "RECALL[[quokka]]")).text).toBe("REMEMBERED");
  },

  "reports an unknown token as a lost session": async ({ open }) => {
    const failure = await open({}, "0b1f6c1e-5d0a-4c57-9a53-7f2f4a6e8d11").then(
      async (connection) => (await runTurn(connection, "SAY[[hello]]")).end.failure,
      (error) => error,
    );
    expect(failure).toMatchObject({ kind: "lost-session" });
  },

  "passes on the system prompt, the context and what it missed": async ({ open }) => {
    const connection = await open({ systemPrompt: "You are called Wombat." });
    const missed = [
      { role: "user", text: "The word is quokka." },
      { role: "assistant", text: "Noted." },
    ];
    const first = await runTurn(connection, "RECALL[[quokka]]", { missed, context: "Sent from Tasmania." });
    expect(first.text).toBe("REMEMBERED");
    expect((await runTurn(connection, "RECALL[[Wombat]]")).text).toBe("REMEMBERED");
    expect((await runTurn(connection, "RECALL[[Tasmania]]")).text).toBe("REMEMBERED");
  },

  "passes on images": async ({ open }) => {
    const images = [{ mediaType: "image/png", base64: ONE_PIXEL }];
    const { text } = await runTurn(await open(), `RECALL[[${ONE_PIXEL.slice(0, 20)}]]`, { images });
    expect(text).toBe("REMEMBERED");
  },

  "treats slash commands and @paths as plain text": async ({ open, root }) => {
    writeFileSync(join(root, "outside.txt"), "platypus");
    const connection = await open();
    await runTurn(connection, "The word is quokka. SAY[[noted]]");
    expect((await runTurn(connection, "/clear SAY[[just text]]")).text).toBe("just text");
    expect((await runTurn(connection, "RECALL[[quokka]]")).text).toBe("REMEMBERED");
    expect((await runTurn(connection, `@${root}/outside.txt RECALL[[platypus]]`)).text).toBe("FORGOTTEN");
  },

  "runs a command once the gate allows it": async ({ open, workspace }) => {
    const command = "echo made > made.txt; echo $GREETING";
    const gate = async () => ({ allowed: !existsSync(join(workspace, "made.txt")), reason: "It ran early." });
    const connection = await open({ env: { GREETING: "howdy" } });
    const { gated, ofType, text } = await runTurn(connection, `RUN[[${command}]]`, { gate });
    expect(gated).toMatchObject([{ kind: "shell", command }]);
    expect(ofType("tool-started", "tool-finished")).toMatchObject([
      { type: "tool-started", call: gated[0] },
      { type: "tool-finished", callId: gated[0].id, failed: false, output: expect.stringContaining("howdy") },
    ]);
    expect(text).toContain("howdy");
    expect(readFileSync(join(workspace, "made.txt"), "utf8")).toBe("made\n");
  },

  "tells the model why a command was refused": async ({ open, workspace }) => {
    const { text, end } = await runTurn(await open(), "RUN[[touch made.txt]]", { gate: refuse });
    expect(text).toContain("Not on a Sunday.");
    expect(end.type).toBe("finished");
    expect(existsSync(join(workspace, "made.txt"))).toBe(false);
  },

  "gates reads": async ({ open, workspace }, subject) => {
    const path = join(workspace, "notes.txt");
    writeFileSync(path, "platypus");
    const connection = await open();
    const prompt = `CALL[[${subject.readCall(path)}]]`;
    expect((await runTurn(connection, prompt, { gate: refuse })).text).not.toContain("platypus");
    const { gated, text } = await runTurn(connection, prompt);
    expect(gated).toMatchObject([{ kind: "read" }]);
    expect(gated[0].paths.map((each) => resolve(workspace, each))).toEqual([path]);
    expect(text).toContain("platypus");
  },

  "gates writes": async ({ open, workspace }, subject) => {
    const path = join(workspace, "notes.txt");
    const connection = await open();
    const prompt = `CALL[[${subject.writeCall(path, "platypus")}]]`;
    await runTurn(connection, prompt, { gate: refuse });
    expect(existsSync(path)).toBe(false);
    const { gated } = await runTurn(connection, prompt);
    expect(gated).toMatchObject([{ kind: "write", preview: expect.stringContaining("platypus") }]);
    expect(gated[0].paths.map((each) => resolve(workspace, each))).toEqual([path]);
    expect(readFileSync(path, "utf8")).toBe("platypus");
  },

  "offers the gateway's tools": async ({ open }) => {
    const { gated, text } = await runTurn(await open(), 'CALL[[shout {"text": "hello"}]]');
    expect(gated).toMatchObject([{ kind: "gateway" }]);
    expect(text).toContain("HELLO");
  },

  "stops at the step limit": async ({ open }) => {
    const { end } = await runTurn(await open({ maxSteps: 1 }), "RUN[[echo one]]");
    expect(end).toMatchObject({ type: "failed", failure: { kind: "rejected" } });
  },

  "cancels an answer, then takes another turn": async ({ open }) => {
    const connection = await open();
    const turn = startTurn(connection, `SLOW[[50]] SAY[[${"word ".repeat(600)}]]`);
    await expect.poll(() => turn.events.some((event) => event.type === "text")).toBe(true);
    turn.cancel();
    expect((await turn.done).end.type).toBe("cancelled");
    expect((await runTurn(connection, "SAY[[next]]")).text).toBe("next");
  },

  "does nothing for a turn that was cancelled before it began": async ({ open }) => {
    const { end, gated } = await runTurn(await open(), "RUN[[true]]", { signal: AbortSignal.abort() });
    expect(end.type).toBe("cancelled");
    expect(gated).toEqual([]);
  },

  "ends the running command before it confirms a cancel": async ({ open, workspace }) => {
    const { turn, pid } = await startLongCommand(await open(), workspace);
    turn.cancel();
    expect((await turn.done).end.type).toBe("cancelled");
    expect(findProcess(pid)).toBeUndefined();
  },

  "does not run a call that is allowed after the cancel": async ({ open, workspace }) => {
    let allow = () => {};
    const gate = () => new Promise((settle) => (allow = () => settle({ allowed: true })));
    const connection = await open();
    const turn = startTurn(connection, "RUN[[touch made.txt]]", { gate });
    await expect.poll(() => turn.gated).toHaveLength(1);
    turn.cancel();
    allow();
    expect((await turn.done).end.type).toBe("cancelled");
    await connection.close();
    expect(existsSync(join(workspace, "made.txt"))).toBe(false);
  },

  "closes during a turn, leaving no process": async ({ open, workspace }) => {
    const connection = await open();
    const { turn, pid } = await startLongCommand(connection, workspace);
    await Promise.all([connection.close(), connection.close()]);
    expect([pid, connection.pid].filter((each) => each && findProcess(each))).toEqual([]);
    expect((await turn.done).end.type).not.toBe("finished");
    expect(connection.alive).toBe(false);
    expect((await runTurn(connection, "SAY[[late]]")).end.type).toBe("failed");
  },

  "reports a 401 as auth": failsAs(401, "auth"),
  "reports a 429 as quota": failsAs(429, "quota"),
  "reports a 500 as transient": failsAs(500, "transient"),
  "reports a 400 as rejected": failsAs(400, "rejected"),

  "takes another turn after a failure": async ({ open }) => {
    const connection = await open();
    await runTurn(connection, "FAIL[[400]]");
    expect((await runTurn(connection, "SAY[[better]]")).text).toBe("better");
  },

  "lists its models": async ({ open }) => {
    expect(await (await open()).models()).toContainEqual(expect.objectContaining({ id: expect.any(String) }));
  },
};

/** Declares the cases. Call it inside a `describe`. */
export function runtimeContract(subject: ContractSubject): void {
  for (const [title, check] of Object.entries(cases)) {
    const reason = subject.skip?.[title];
    if (reason) it.skip(`${title} (${reason})`);
    else it(title, async () => check(await setUpRuntime(subject), subject));
  }
}
