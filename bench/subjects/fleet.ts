import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchEnvironment } from "../../scripts/real-clis.mjs";
import { listProcesses, treeOf } from "../../src/runtimes/process/table.ts";
import { inProject, type Lab, writeJson } from "../lab.ts";
import { QUIET_CLAUDE } from "./bare.ts";
import { call, complete, TOKEN } from "./http.ts";
import { freePort, startServer } from "./server.ts";
import type { Talker } from "./subject.ts";

const JOIN_TIMEOUT_MS = 60_000;
const MS_PER_CLOCK_TICK = 10;
const UNLIMITED = 10_000;

interface Fleet extends Talker {
  /** The same agent, run by the gateway itself. */
  local: Talker;
  gatewayCpuMs(): number;
  /** Of each CLI process tree on the workers. */
  cliBytes(): number[];
}

/** A nats-server, the built gateway, and workers that each run `turns` turns at once. */
export async function startFleet(lab: Lab, { workers = 1, turns = 8, runtime = "api" } = {}): Promise<Fleet> {
  const [brokerPort, port] = [await freePort(), await freePort()];
  const program = inProject("dist/trunkline.js");
  const children: ChildProcess[] = [];
  const shared = {
    providers: { stub: { api: "anthropic", baseUrl: `${lab.modelUrl}/v1`, apiKey: "dummy-key" } },
    runtimes: { claude: { env: QUIET_CLAUDE } },
    workers: { url: `nats://127.0.0.1:${brokerPort}`, turns },
    limits: { concurrentTurns: UNLIMITED },
  };
  const flags = ["-js", "-a", "127.0.0.1", "-p", String(brokerPort), "-sd", lab.newHome()];
  const broker = spawn("nats-server", flags, { stdio: "ignore", env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  await once(broker, "spawn");

  function newHome(config: object) {
    const home = lab.newHome();
    const folder = join(home, "trunkline");
    writeJson(join(folder, "trunkline.jsonc"), { ...shared, ...config });
    return { home, folder, env: { TRUNKLINE_HOME: folder, TRUNKLINE_TOKEN: TOKEN } };
  }
  const agent = {
    runtime,
    provider: "stub",
    model: runtime === "api" ? "stub-model" : undefined,
    maxConcurrent: UNLIMITED,
  };
  const own = newHome({
    node: { bind: `127.0.0.1:${port}` },
    agents: { main: { ...agent, workers: true }, local: agent },
  });
  const gateway = await startServer({
    ...own,
    args: [program, "daemon", "start"],
    port,
    healthPath: "/health",
    model: "main",
  });
  while (children.length < workers) {
    const { home, env } = newHome({});
    children.push(
      spawn(process.execPath, [program, "worker"], { stdio: "ignore", env: { ...scratchEnvironment(home), ...env } }),
    );
  }

  async function stop(): Promise<void> {
    await gateway.stop();
    for (const child of [...children, broker]) {
      if (child.kill()) await once(child, "exit");
    }
  }
  const url = `http://127.0.0.1:${port}`;
  const deadlineMs = performance.now() + JOIN_TIMEOUT_MS;
  while ((await call(`${url}/health`)).split('"state":"ready"').length <= workers) {
    if (performance.now() > deadlineMs) {
      await stop();
      throw new Error("The workers did not join.");
    }
    await sleep(100);
  }
  const { pid } = JSON.parse(readFileSync(join(own.folder, "gateway.json"), "utf8"));
  return {
    ask: gateway.ask,
    local: { ask: (conversation, text) => complete(url, "local", conversation, text), stop },
    stop,
    gatewayCpuMs() {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
        .replace(/^.*\) /, "")
        .split(" ");
      const [userTicks, systemTicks] = fields.slice(11, 13);
      return (Number(userTicks) + Number(systemTicks)) * MS_PER_CLOCK_TICK;
    },
    cliBytes() {
      const table = listProcesses();
      const roots = table.filter((row) => children.some((child) => child.pid === row.parentPid));
      return roots.map((root) => treeOf(table, (row) => row === root).reduce((sum, row) => sum + row.residentBytes, 0));
    },
  };
}
