import { terminalRoutes } from "../../http/routes/terminal.ts";
import { TerminalHolds } from "../../sessions/terminal/holds.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function terminalFeature(services: Services): Feature {
  const holds = new TerminalHolds(services);
  return {
    routes: terminalRoutes(services, holds),
    extension: { admit: (turn) => holds.announce(turn) },
    stop: () => holds.stop(),
  };
}
