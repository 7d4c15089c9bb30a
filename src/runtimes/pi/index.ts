import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { PI } from "../clis.ts";
import { privateFolder, spawnCli } from "../driver/launch.ts";
import { PiConnection } from "./connection.ts";
import { prepareLaunch } from "./launch.ts";
import { createTerminal } from "./terminal.ts";

/** Pi, kept running in its RPC mode, with an extension that puts each tool call to the gate. */
export function createRuntime({ supervisor, scratchFolder, log }: RuntimeServices): Runtime {
  return {
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: ["AGENTS.md"] },
    terminal: createTerminal(scratchFolder),

    async open(launch, tools, resumeToken) {
      const folder = privateFolder(scratchFolder);
      try {
        const args = prepareLaunch(folder.write, launch, tools, resumeToken);
        const connection = new PiConnection(PI, await spawnCli(supervisor, PI, launch, { args }), launch, log);
        await connection.initialize(resumeToken);
        return connection;
      } finally {
        folder.remove();
      }
    },
  };
}
