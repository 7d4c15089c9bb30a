#!/usr/bin/env node
import { messageOf, systemCode, UserError } from "../core/errors.ts";
import { createProgram } from "./program.ts";

/** Node 22 and newer. The cache holds code, so it goes in the private home and not in the shared temporary folder. */
async function cacheCompiledCode(): Promise<void> {
  // An import would load all that these modules load lazily, which counts against `--help`.
  const { enableCompileCache } = process.getBuiltinModule("module") as { enableCompileCache?(folder: string): void };
  if (!enableCompileCache) return;
  const { folder } = (await import("../config/home.ts")).locateHome();
  if (process.getBuiltinModule("fs").existsSync(folder)) enableCompileCache(`${folder}/cache`);
}

// A reader that has left (`| head`, a closed terminal) must not cut a stop short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (systemCode(error) !== "EPIPE") process.exitCode ||= 1;
  });
}

createProgram()
  .hook("preAction", cacheCompiledCode)
  .parseAsync()
  .catch((error) => {
    const isExpected = error instanceof UserError || systemCode(error) !== undefined;
    console.error(isExpected ? messageOf(error) : error);
    process.exitCode = 1;
  });
