import { type Runtime, RuntimeFailure } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { ApiConnection } from "./connection.ts";
import { openEndpoint } from "./endpoint.ts";

/** Our own agent loop, straight on a model's API. */
export function createRuntime(services: RuntimeServices): Runtime {
  return {
    traits: { prewarm: false, gatesReads: true, actsUnasked: false, readsFiles: [] },

    async open(launch, tools) {
      if (!launch.provider) {
        const message =
          'The api runtime needs a provider: add one under "providers" and name it as the agent\'s "provider".';
        throw new RuntimeFailure("rejected", message);
      }
      return new ApiConnection({ ...services, launch, tools, endpoint: await openEndpoint(launch.provider) });
    },
  };
}
