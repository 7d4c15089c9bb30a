import { type Runtime, RuntimeFailure } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { ApiConnection } from "./connection.ts";
import { type Endpoint, openEndpoint } from "./endpoint.ts";

const MAX_ENDPOINTS = 32;

/** Our own agent loop, straight on a model's API. */
export function createRuntime(services: RuntimeServices): Runtime {
  // Shared between conversations: each new model object builds and compiles its schemas afresh.
  const endpoints = new Map<string, Endpoint>();

  return {
    traits: { prewarm: false, gatesReads: true, actsUnasked: false, readsFiles: [] },

    async open(launch, tools) {
      if (!launch.provider) {
        const message =
          'The api runtime needs a provider: add one under "providers" and name it as the agent\'s "provider".';
        throw new RuntimeFailure("rejected", message);
      }
      const key = JSON.stringify([launch.provider, launch.model]);
      const endpoint = endpoints.get(key) ?? (await openEndpoint(launch.provider, launch.model));
      if (endpoints.size >= MAX_ENDPOINTS) endpoints.clear();
      endpoints.set(key, endpoint);
      return new ApiConnection({ ...services, launch, tools, endpoint });
    },
  };
}
