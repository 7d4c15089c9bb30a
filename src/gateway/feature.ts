import type { Command } from "../core/command.ts";
import type { Route } from "../http/route.ts";
import type { HealthSection } from "../http/routes/status.ts";
import type { TurnExtension } from "../sessions/extension.ts";
import type { GatewayTool } from "../tools/toolbox.ts";

/** What one part of the product adds to the gateway. */
export interface Feature {
  commands?: Command[];
  tools?: GatewayTool[];
  routes?: Route[];
  extension?: TurnExtension;
  health?: HealthSection;
  /** Background work. Neither is called for the brief gateway that `ask` runs by itself. */
  start?(): Promise<void> | void;
  /** Called first when the gateway stops, while turns still run. */
  stop?(): Promise<void> | void;
  /** Called last, when every connection has closed, in the brief gateway too. */
  close?(): Promise<void>;
  /** After a config change has applied. */
  reload?(): Promise<void> | void;
  /** Drops records older than the retention. */
  prune?(beforeMs: number): void;
}
