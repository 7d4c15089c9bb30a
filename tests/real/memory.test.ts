import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { catalog } from "../../src/runtimes/catalog.ts";
import { call } from "../knowledge/support.ts";
import { prepareGateway } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles, realClis } from "../support/real-clis.ts";

const CLIS = Object.entries(realClis).filter(([name]) => name in catalog);

test("a fact that one CLI saves is known to every other, as is the persona, once, and its next edit", async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const gateway = prepareGateway();
  const runtimes = CLIS.map(([name, account]) => {
    const home = join(gateway.root, name);
    mkdirSync(home);
    return [name, { env: account(stub.url, home) }];
  });
  gateway.configure({ runtimes: Object.fromEntries(runtimes) });
  putFiles(gateway.workspace(), { "AGENTS.md": "Your motto is albatross." });
  await gateway.start();
  const saved = await gateway.execute(call("remember", { text: "The bird is a pelican." }), "first");
  expect(saved).toMatchObject({ runtime: "claude", response: expect.stringContaining("Remembered") });

  for (const [runtime] of CLIS) {
    putFiles(gateway.workspace(), { "AGENTS.md": "Your motto is albatross." });
    await gateway.execute(`/runtime ${runtime}`, runtime);
    expect(await gateway.execute("RECALL[[pelican]]", runtime)).toMatchObject({ runtime, response: "REMEMBERED" });
    const mottoes = stub.requests.slice(-2).map(({ body }) => JSON.stringify(body).split("albatross").length - 1);
    expect.soft([runtime, Math.max(...mottoes)]).toEqual([runtime, 1]);
    putFiles(gateway.workspace(), { "AGENTS.md": "Your motto is cormorant." });
    expect(await gateway.execute("RECALL[[cormorant]]", runtime)).toMatchObject({ runtime, response: "REMEMBERED" });
  }
}, 240_000);
