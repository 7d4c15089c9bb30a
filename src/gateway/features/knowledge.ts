import { documentRoutes } from "../../http/routes/documents.ts";
import { noteRoutes } from "../../http/routes/notes.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function knowledgeFeature(services: Services): Feature {
  return {
    routes: [...documentRoutes(services), ...noteRoutes(services.knowledge)],
    stop: () => services.knowledge.library.stop(),
  };
}
