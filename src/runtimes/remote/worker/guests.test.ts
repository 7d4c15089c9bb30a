import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Guests } from "./guests.ts";

it("takes a folder of the same name for the workspace only if the gateway's new file is in it", () => {
  const workspace = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-")));
  onTestFinished(() => rmSync(workspace, { recursive: true }));
  const config = { current: { agents: new Map(), providers: {} } };
  const guests = new Guests(config, tmpdir());
  const agent = {
    settings: { id: "main", workspace },
    envNames: [],
    mcpServerNames: [],
    probe: join(workspace, "new"),
  };
  expect(guests.check([agent]).main).toContain("mount the shared volume");
  writeFileSync(agent.probe, "");
  expect(guests.check([agent])).toEqual({});
  expect(new Guests(config, workspace).check([agent]).main).toContain("home lies inside");
});
