import { activityRoutes } from "../../http/routes/activity.ts";
import { connectionRoutes } from "../../http/routes/connections.ts";
import { settingsRoutes } from "../../http/routes/settings.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

/** Watching and running the gateway over HTTP: figures, history, connections and settings. */
export function operationsFeature(services: Services): Feature {
  return { routes: [...activityRoutes(services), ...connectionRoutes(services), ...settingsRoutes(services)] };
}
