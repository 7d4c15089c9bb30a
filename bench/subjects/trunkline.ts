import { join } from "node:path";
import { inProject, writeJson } from "../lab.ts";
import { QUIET_CLAUDE } from "./bare.ts";
import { TOKEN } from "./http.ts";
import { freePort, startServer } from "./server.ts";
import type { Subject } from "./subject.ts";

/** The built program. */
export const trunkline: Subject = async (lab, { runtime, account, home = lab.newHome(), telegram, concurrency }) => {
  const port = await freePort();
  const folder = join(home, "trunkline");
  const model = runtime === "api" ? "stub-model" : undefined;
  writeJson(join(folder, "trunkline.jsonc"), {
    node: { bind: `127.0.0.1:${port}` },
    providers: { stub: { api: "anthropic", baseUrl: `${lab.modelUrl}/v1`, apiKey: "dummy-key" } },
    users: telegram?.ownerId && { owner: { role: "owner", ids: [`telegram:${telegram.ownerId}`] } },
    runtimes: account ? { [runtime]: { env: account } } : { claude: { env: QUIET_CLAUDE } },
    agents: { main: { runtime, maxConcurrent: concurrency, ...(!account && { provider: "stub", model }) } },
    limits: { concurrentTurns: concurrency },
    channels: telegram && { telegram: { apiUrl: telegram.apiUrl, accounts: { main: { token: telegram.token } } } },
  });
  const args = [inProject("dist/trunkline.js"), "daemon", "start"];
  const env = { TRUNKLINE_HOME: folder, TRUNKLINE_TOKEN: TOKEN };
  return startServer({ args, env, home, port, healthPath: "/health", model: "main" });
};
