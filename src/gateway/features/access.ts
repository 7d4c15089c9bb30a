import { pairCommand } from "../../commands/pair.ts";
import { accessRoutes } from "../../http/routes/access.ts";
import { loginRoutes } from "../../http/routes/login.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function accessFeature(services: Services): Feature {
  const { tokens } = services;
  return {
    commands: [pairCommand(services)],
    routes: [...loginRoutes(services), ...accessRoutes(services)],
    reload: () => tokens.prune(),
    prune: () => tokens.prune(),
  };
}
