import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { spawnCli } from "../driver/launch.ts";
import { CodexConnection } from "./connection.ts";
import { CODEX } from "./failures.ts";
import { SERVER_ARGS, threadConfig } from "./launch.ts";

/** Codex, kept running as an app server with one thread. */
export function createRuntime({ supervisor, log }: RuntimeServices): Runtime {
  return {
    // In a workspace whose settings it may not load, it does not read AGENTS.md either.
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: [] },

    async open(launch, tools, resumeToken) {
      const config = threadConfig(launch, tools);
      const child = await spawnCli(supervisor, CODEX, launch, SERVER_ARGS);
      const connection = new CodexConnection(CODEX, child, launch, log);
      await connection.initialize(config, resumeToken);
      return connection;
    },
  };
}
