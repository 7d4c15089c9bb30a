import { continuityCommands } from "../../commands/continuity.ts";
import { Postponed } from "../../sessions/failover/postponed.ts";
import { adoptUnasked } from "../../sessions/steering.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

/** Steering, waiting out a usage limit, and results that no message asked for. */
export function continuityFeature(services: Services): Feature {
  const postponed = new Postponed(services);
  return {
    commands: continuityCommands(services, postponed),
    extension: { onErase: ({ id }) => postponed.cancel(id) },
    start() {
      services.pool.onUnasked = (sessionId) => adoptUnasked(services, sessionId);
      postponed.start();
    },
    stop() {
      services.pool.onUnasked = undefined;
      postponed.stop();
    },
  };
}
