import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { CLAUDE } from "../clis.ts";
import { privateFolder, spawnCli } from "../driver/launch.ts";
import { ClaudeConnection } from "./connection.ts";
import { mcpConfig, startOf } from "./launch.ts";
import { terminal } from "./terminal.ts";

/** Claude Code, kept running and driven over its stream-json protocol. */
export function createRuntime({ supervisor, scratchFolder, log }: RuntimeServices): Runtime {
  return {
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: ["CLAUDE.md"] },
    terminal,

    async open(launch, tools, resumeToken) {
      const folder = privateFolder(scratchFolder);
      try {
        const start = startOf(launch, folder.write("mcp.json", mcpConfig(launch, tools)), resumeToken);
        const connection = new ClaudeConnection(CLAUDE, await spawnCli(supervisor, CLAUDE, launch, start), launch, log);
        await connection.initialize(resumeToken);
        return connection;
      } finally {
        folder.remove();
      }
    },
  };
}
