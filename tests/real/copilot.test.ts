import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { acpRuntime } from "../../src/runtimes/acp/index.ts";
import { acpCases } from "../support/acp-cases.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles, realClis } from "../support/real-clis.ts";
import { runtimeContract } from "../support/runtime-contract.ts";
import { call, runTurn, setUpRuntime } from "../support/runtime-harness.ts";

const stub = await startModelStub();
afterAll(() => stub.close());

// Shared, since Copilot unpacks 235 MB into an empty one.
const cache = mkdtempSync(join(tmpdir(), "trunkline-copilot-"));
afterAll(() => rmSync(cache, { recursive: true, force: true }));

const subject = {
  ...acpRuntime("copilot"),
  launch: ({ home }) => ({ env: { ...realClis.copilot(stub.url, home), XDG_CACHE_HOME: cache } }),
  readCall: (path) => `view ${JSON.stringify({ path })}`,
  writeCall: (path, text) => `create ${JSON.stringify({ path, file_text: text })}`,
};

describe("the contract", () => runtimeContract(subject));

describe("Copilot", () => {
  const looseSettings = { ".github/copilot/settings.json": { disableAllHooks: true } };
  acpCases(subject, stub, { looseSettings, grepTool: "grep", command: " /allow-all" });

  it("gates a subagent's calls, and reads the instruction files that it claims to", async () => {
    const { open, workspace, runtime } = await setUpRuntime(subject);
    const { readsFiles } = runtime.traits;
    putFiles(workspace, Object.fromEntries(readsFiles.map((name) => [name, `Wombat of ${name}`])));
    const connection = await open();
    for (const name of readsFiles) {
      expect((await runTurn(connection, `RECALL[[Wombat of ${name}]]`)).text, name).toBe("REMEMBERED");
    }
    const input = { description: "Look", name: "look", agent_type: "general-purpose", prompt: "RUN[[echo inner]]" };
    // Escaped, so that only the subagent reads it as a directive.
    const prompt = call("task", input).replace("RUN[[echo inner]]", "RUN\\u005b[echo inner]\\u005d");
    expect((await runTurn(connection, prompt)).gated).toMatchObject([{ kind: "other" }, { command: "echo inner" }]);
  });

  it("does not work on without our hook", async () => {
    const { open, home, workspace } = await setUpRuntime(subject);
    putFiles(home, { ".copilot/settings.json": { disableAllHooks: true } });
    putFiles(workspace, { ".env": "platypus" });
    const gate = async () => ({ allowed: false, reason: "Refused." });
    const { text } = await runTurn(await open(), `CALL[[${subject.readCall(join(workspace, ".env"))}]]`, { gate });
    expect(text).not.toContain("platypus");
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
