import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { spawnCli } from "../driver/launch.ts";
import { PiConnection } from "./connection.ts";
import { PI } from "./failures.ts";
import { prepareLaunch } from "./launch.ts";

/** Pi, kept running in its RPC mode, with an extension that puts each tool call to the gate. */
export function createRuntime({ supervisor, scratchFolder, log }: RuntimeServices): Runtime {
  return {
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: ["AGENTS.md"] },

    async open(launch, tools, resumeToken) {
      mkdirSync(scratchFolder, { recursive: true, mode: 0o700 });
      const folder = mkdtempSync(join(scratchFolder, "pi-"));
      try {
        const args = prepareLaunch(folder, launch, tools, resumeToken);
        const connection = new PiConnection(PI, await spawnCli(supervisor, PI, launch, args), launch, log);
        await connection.initialize(resumeToken);
        return connection;
      } finally {
        // The CLI has read them by now, and no agent should find another session's token there.
        rmSync(folder, { recursive: true, force: true });
      }
    },
  };
}
