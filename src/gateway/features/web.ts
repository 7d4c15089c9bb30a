import { loginCodeRoutes } from "../../http/routes/login-codes.ts";
import { webRoutes } from "../../http/routes/web.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function webFeature(services: Services): Feature {
  return { routes: [...webRoutes(), ...loginCodeRoutes(services)] };
}
