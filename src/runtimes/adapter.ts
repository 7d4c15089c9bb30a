import type { Logger } from "../core/log.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Supervisor } from "./process/supervisor.ts";

export interface RuntimeServices {
  supervisor: Supervisor;
  /** A private folder in the gateway's home, for files that a CLI must be handed. */
  scratchFolder: string;
  log: Logger;
}

/** What each runtime's folder exports from its `index.ts`. */
export interface RuntimeModule {
  createRuntime(services: RuntimeServices): Runtime;
}
