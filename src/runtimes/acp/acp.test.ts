import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { runtimeContract } from "../../../tests/support/runtime-contract.ts";
import { runTurn, setUpRuntime } from "../../../tests/support/runtime-harness.ts";
import { acpRuntime } from "./index.ts";

const SCRIPT = fileURLToPath(new URL("../../../tests/support/scripted-acp.mjs", import.meta.url));

describe("Devin's profile, on a scripted agent", () =>
  runtimeContract({
    ...acpRuntime("devin"),
    launch: () => ({ command: process.execPath, args: [SCRIPT] }),
    readCall: (path) => `read ${JSON.stringify({ path })}`,
    writeCall: (path, text) => `write ${JSON.stringify({ path, text })}`,
  }));

describe("an agent that only the config defines", () => {
  const subject = { ...acpRuntime("mine"), launch: () => ({ command: process.execPath, args: [SCRIPT, "acp"] }) };

  it("is not trusted to ask, and shows what it did unasked", async () => {
    const { open, runtime, workspace } = await setUpRuntime(subject);
    expect(runtime.traits).toMatchObject({ gatesReads: false, actsUnasked: true });
    const path = join(workspace, "a.txt");
    writeFileSync(path, "platypus");
    const connection = await open({ model: "large" });
    expect((await runTurn(connection, "RECALL[[large]]")).text).toBe("REMEMBERED");
    const { gated, ofType } = await runTurn(connection, `CALL[[peek ${JSON.stringify({ path })}]]`);
    expect(gated).toEqual([]);
    expect(ofType("tool-started", "tool-finished")).toMatchObject([
      { call: { paths: [path] } },
      { output: "platypus" },
    ]);
  });

  it("hands over what it says between turns, apart from the next answer", async () => {
    const connection = await (await setUpRuntime(subject)).open();
    const told = new Promise((resolve) => connection.onUnasked(resolve));
    await runTurn(connection, "LATER[[The build passed.]]");
    await told;
    expect((await runTurn(connection, "SAY[[next]]")).text).toBe("next");
    expect((await runTurn({ run: () => connection.adopt() }, "")).text).toBe("The build passed.");
  });

  it("names why it cannot start, and leaves no file behind", async () => {
    const { open, scratchFolder } = await setUpRuntime(subject);
    await expect(open({ command: "/no/such/agent" })).rejects.toMatchObject({ kind: "not-installed" });
    await expect(open({ args: [SCRIPT] })).rejects.toMatchObject({ kind: "crash" });
    await expect(open({ provider: { api: "openai" } })).rejects.toThrow("cannot use a provider");
    expect(readdirSync(scratchFolder)).toEqual([]);
  });
});
