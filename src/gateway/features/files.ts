import { fileRoutes } from "../../http/routes/files.ts";
import { pruneFolders } from "../../runtimes/sandbox/prune.ts";
import { linkedFilesExtension } from "../../sessions/files/sharing.ts";
import { imageSearchTool } from "../../tools/image-search.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function filesFeature(services: Services): Feature {
  return {
    tools: [imageSearchTool(services)],
    routes: fileRoutes(services),
    extension: linkedFilesExtension(services),
    prune(beforeMs) {
      const { attachments, sessions } = services;
      attachments.prune(beforeMs, (id) => sessions.get(id) !== undefined);
      void pruneFolders(services.home.sandboxes, beforeMs);
    },
  };
}
