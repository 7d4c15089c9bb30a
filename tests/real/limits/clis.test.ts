import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";

const SCRIPT = fileURLToPath(new URL("../../support/scripted-acp.mjs", import.meta.url));

test("a CLI's message may hold 64 MB, and a larger one costs only its turn", async () => {
  const runtimes = { mine: { command: process.execPath, args: [SCRIPT, "acp"] } };
  const env = { NODE_OPTIONS: "--max-old-space-size=200" };
  const gateway = await startGateway({ runtimes, agents: { main: { runtime: "mine" } } }, env);
  expect((await gateway.execute("pelican FLOOD[[63]] SAY[[below]]")).response).toBe("below");
  expect(JSON.stringify(await gateway.execute("FLOOD[[100000]] SAY[[above]]"))).toContain("over 64 MB");
  expect((await gateway.execute("RECALL[[pelican]]")).response).toBe("REMEMBERED");
});
