import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../../core/ids.ts";
import type { Runtime } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { ClaudeConnection } from "./connection.ts";
import { spawnClaude, writeMcpConfig } from "./launch.ts";
import { terminal } from "./terminal.ts";

/** Claude Code, kept running and driven over its stream-json protocol. */
export function createRuntime({ supervisor, scratchFolder, log }: RuntimeServices): Runtime {
  return {
    traits: { prewarm: true, gatesReads: true, actsUnasked: false, readsFiles: ["CLAUDE.md"] },
    terminal,

    async open(launch, tools, resumeToken) {
      const mcpConfigPath = join(scratchFolder, `${newId("mcp")}.json`);
      mkdirSync(scratchFolder, { recursive: true, mode: 0o700 });
      writeMcpConfig(mcpConfigPath, launch, tools);
      try {
        const child = await spawnClaude(supervisor, launch, mcpConfigPath, resumeToken);
        const connection = new ClaudeConnection(child, launch, log, resumeToken);
        await connection.initialize();
        return connection;
      } finally {
        // The CLI has read it by now, and no agent should find another session's token in it.
        rmSync(mcpConfigPath, { force: true });
      }
    },
  };
}
