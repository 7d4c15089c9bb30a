import { webhookRoutes } from "../../http/routes/webhooks.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function webhooksFeature(services: Services): Feature {
  return { routes: webhookRoutes(services) };
}
