import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { CODEX } from "../clis.ts";
import { spawnCli } from "../driver/launch.ts";
import { CodexConnection } from "./connection.ts";
import { serveGate } from "./gate.ts";
import { SERVER_ARGS, threadConfig } from "./launch.ts";
import { createTerminal } from "./terminal.ts";

/** Codex, kept running as an app server with one thread. */
export function createRuntime({ supervisor, log }: RuntimeServices): Runtime {
  return {
    // In a workspace whose settings it may not load, it does not read AGENTS.md either.
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: [] },
    terminal: createTerminal(supervisor),

    async open(launch, tools, resumeToken) {
      const config = threadConfig(launch, tools);
      const gate = await serveGate((use) => connection.gate(use));
      const child = await spawnCli(supervisor, CODEX, launch, { args: SERVER_ARGS, ports: [gate.port] }).catch(
        (error) => {
          gate.close();
          throw error;
        },
      );
      void child.exited.then(gate.close);
      const connection: CodexConnection = new CodexConnection(CODEX, child, launch, log);
      await connection.initialize(config, gate.server, resumeToken);
      return connection;
    },
  };
}
