// The life of a worker's process: its home, its signals, and the address at which its CLIs find the gateway's tools.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { locateHome } from "../../config/home.ts";
import { LiveConfig } from "../../config/live-config.ts";
import { UserError } from "../../core/errors.ts";
import { createLogger } from "../../gateway/logger.ts";
import { processSchema, Supervisor } from "../../runtimes/process/supervisor.ts";
import { Worker } from "../../runtimes/remote/worker/worker.ts";
import { Store } from "../../store/store.ts";
import { claimHome } from "../claim-home.ts";
import { onStopSignals } from "../signals.ts";

const LOCK_PATIENCE_MS = 1000;

async function answerTools(worker: Worker, request: Request): Promise<Response> {
  const token = request.headers.get("authorization")?.replace(/^Bearer /i, "") ?? "";
  if (!worker.pool.knows(token)) return new Response(null, { status: 401 });
  if (request.method !== "POST") return new Response(null, { status: 405, headers: { allow: "POST" } });
  const { serveMcp } = await import("../../tools/mcp-server.ts");
  return serveMcp(worker, token, request, await request.json());
}

export async function worker(): Promise<void> {
  const home = locateHome();
  const config = new LiveConfig(home);
  const settings = config.current.workers;
  if (!settings) {
    throw new UserError("invalid", `Add "workers": { "url": "nats://…" } to ${home.config}, as on the gateway.`);
  }
  const claim = await claimHome(home, LOCK_PATIENCE_MS).catch((error) => {
    if (!(error instanceof UserError && error.code === "conflict")) throw error;
  });
  if (!claim || "running" in claim) {
    throw new UserError("conflict", `${home.folder} is in use. Give each worker its own, with TRUNKLINE_HOME.`);
  }
  const log = await createLogger({ path: home.log, echo: true, redactor: config.redactor });
  const store = new Store(home.database);
  store.migrate([processSchema]);
  const supervisor = new Supervisor(store);
  await supervisor.endLeftovers();
  rmSync(home.scratch, { recursive: true, force: true });

  const server = createServer(getRequestListener((request) => answerTools(host, request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const toolsUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  const host = new Worker({ home, config, settings, supervisor, log, toolsUrl });
  config.watch();
  config.onReload(() => config.problem && log.error(`The config was not applied. ${config.problem}`));
  log.info({ id: config.current.node.id, pid: process.pid }, "Started a worker; it joins when the gateway is up");

  const stop = async (exitCode: number) => {
    await host.stop().catch((error) => log.error({ err: error }, "The worker did not stop cleanly"));
    log.info("Stopped");
    claim.release();
    process.exit(exitCode);
  };
  onStopSignals({
    first() {
      log.info("Stopping once the running turns have ended. Signal again to stop at once.");
      void host.drain().then(() => stop(0));
    },
    again: () => void stop(1),
  });
  process.on("unhandledRejection", (error) => log.error({ err: error }, "A background task failed"));
  process.on("uncaughtException", (error) => {
    log.fatal({ err: error }, "Stopping after a fault");
    void stop(1);
  });
}
