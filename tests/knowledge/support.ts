import { onTestFinished } from "vitest";
import { startModelStub } from "../support/model-stub/index.ts";

export const call = (tool, input) => `CALL[[${tool} ${JSON.stringify(input)}]]`;

/** The config for agents on `api`, whose every request the scripted model records. */
export async function onApi(agents = { main: {} }) {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const own = Object.entries(agents).map(([id, agent]) => [
    id,
    { runtime: "api", provider: "stub", model: "m", ...agent },
  ]);
  const config = { providers: { stub: { baseUrl: `${stub.url}/v1` } }, agents: Object.fromEntries(own) };
  return { stub, config, lastRequest: () => JSON.stringify(stub.requests.at(-1).body) };
}
