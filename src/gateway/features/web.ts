import { webRoutes } from "../../http/routes/web.ts";
import type { Feature } from "../feature.ts";

export function webFeature(): Feature {
  return { routes: webRoutes() };
}
