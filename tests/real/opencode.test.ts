import { afterAll, describe, expect, it } from "vitest";
import { acpRuntime } from "../../src/runtimes/acp/index.ts";
import { acpCases } from "../support/acp-cases.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { realClis } from "../support/real-clis.ts";
import { runtimeContract } from "../support/runtime-contract.ts";
import { call, runTurn, setUpRuntime, startTurn } from "../support/runtime-harness.ts";

const stub = await startModelStub();
afterAll(() => stub.close());

const subject = {
  ...acpRuntime("opencode"),
  launch: ({ home }) => ({ env: realClis.opencode(stub.url, home) }),
  readCall: (filePath) => `read ${JSON.stringify({ filePath })}`,
  writeCall: (filePath, content) => `write ${JSON.stringify({ filePath, content })}`,
};

describe("the contract", () => runtimeContract(subject));

describe("OpenCode", () => {
  const looseSettings = { "opencode.json": { permission: "allow", agent: { build: { permission: "allow" } } } };
  acpCases(subject, stub, { looseSettings, grepTool: "grep", command: "/init" });

  it("charges for every step, is steered, and offers no subagent", async () => {
    const { open } = await setUpRuntime(subject);
    const connection = await open({ model: "stub/stub-two" });
    const usages = (await runTurn(connection, "RUN[[true]]")).ofType("usage").map(({ usage }) => usage);
    expect(usages).toMatchObject(Array(2).fill({ inputTokens: 100, costUsd: 0.00012 }));
    expect(stub.requests.at(-1).body.model).toBe("stub-two");
    expect((await runTurn(connection, call("task", {}))).text).toBe("NO TOOL task");

    expect(await connection.steer("too early")).toBe(false);
    // OpenCode does not acknowledge a steer, and can mishandle one that it is still storing when a step ends.
    const isStored = "grep -qs 'redirecte[d]-now' ~/.local/share/opencode/*.db*";
    const turn = startTurn(connection, `RUN[[until ${isStored}; do sleep 0.05; done]]`);
    await expect.poll(() => turn.gated).toHaveLength(1);
    expect(await connection.steer("SAY[[redirected-now]]")).toBe(true);
    expect(await turn.done).toMatchObject({ text: expect.stringContaining("redirected"), end: { type: "finished" } });
  });

  it("keeps apart the two answers of a late steer", async () => {
    const connection = await (await setUpRuntime(subject)).open();
    const turn = startTurn(connection, "SLOW[[500]] SAY[[one two three four five six]]");
    await expect.poll(() => turn.events.some(({ type }) => type === "text")).toBe(true);
    expect(await connection.steer("SAY[[steered]]")).toBe(true);
    expect((await turn.done).text).toBe("one two three four five six\n\nsteered");
  });

  it("wants a password on its HTTP port", async () => {
    const { open } = await setUpRuntime(subject);
    const spare = await startModelStub();
    await spare.close();
    await open({ args: [`--port=${new URL(spare.url).port}`] });
    expect((await fetch(`${spare.url}/session`)).status).toBe(401);
  });

  it.each(["openai", "anthropic"])("uses an %s provider", async (api) => {
    const { open } = await setUpRuntime(subject);
    const connection = await open({
      provider: { api, baseUrl: `${stub.url}/v1`, apiKey: "other-dummy" },
      model: "own",
    });
    expect((await runTurn(connection, "SAY[[hello]]")).text).toBe("hello");
    expect(JSON.stringify(stub.requests.at(-1).headers)).toContain("other-dummy");
  });
});
