import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchEnvironment } from "../../scripts/real-clis.mjs";
import { listProcesses, treeOf } from "../../src/runtimes/process/table.ts";
import { call, complete } from "./http.ts";
import type { Server } from "./subject.ts";

const START_TIMEOUT_MS = 120_000;
const STOP_TIMEOUT_MS = 15_000;

interface ServerOptions {
  node?: string;
  args: string[];
  home: string;
  env?: Record<string, string>;
  port: number;
  healthPath: string;
  /** What its chat endpoint takes as `model`. */
  model: string;
  /** Whether its child processes are part of the server, rather than agent CLIs. */
  spansProcesses?: boolean;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

function residentBytesOf(pid: number | undefined, withChildren: boolean): number {
  return treeOf(listProcesses(), (row) => row.pid === pid)
    .filter((row) => withChildren || row.pid === pid)
    .reduce((sum, row) => sum + row.residentBytes, 0);
}

/** Resolves once the server is healthy. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { node = process.execPath, args, home, port, healthPath, model, spansProcesses = false } = options;
  const url = `http://127.0.0.1:${port}`;
  const spawnedAtMs = performance.now();
  const elapsedMs = () => performance.now() - spawnedAtMs;
  const child = spawn(node, args, { cwd: home, env: { ...scratchEnvironment(home), ...options.env } });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));

  async function stop(): Promise<void> {
    child.kill();
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    await exited;
    clearTimeout(timer);
  }

  while ((await call(url + healthPath).catch(() => undefined)) === undefined) {
    if (child.exitCode !== null || elapsedMs() > START_TIMEOUT_MS) {
      await stop();
      throw new Error(`${args[0]} did not start:\n${output}`);
    }
    // A fiftieth of the time so far, so that asking neither slows a long start nor blurs a short one.
    await sleep(Math.max(3, elapsedMs() / 50));
  }
  return {
    url,
    startMs: elapsedMs(),
    ask: (conversation, text) => complete(url, model, conversation, text),
    residentBytes: () => residentBytesOf(child.pid, spansProcesses),
    stop,
  };
}
