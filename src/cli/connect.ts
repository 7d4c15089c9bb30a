import { constants } from "node:os";
import { type Home, locateHome } from "../config/home.ts";
import { UserError } from "../core/errors.ts";
import { type Running, readRunning } from "../gateway/running.ts";
import { Client } from "./client.ts";

export interface Connection {
  client: Client;
  /** The gateway runs inside this command, so nobody else can answer an approval. */
  brief: boolean;
}

type Work = (connection: Connection) => Promise<void>;

function onRunning(home: Home, { url }: Running, work: Work): Promise<void> {
  if (home.config !== locateHome().config) {
    const fix = "Stop it, or set TRUNKLINE_HOME to another folder.";
    throw new UserError("conflict", `A gateway is running with its own config, so ${home.config} cannot apply. ${fix}`);
  }
  return work({ client: new Client(home, url), brief: false });
}

async function onBrief(home: Home, work: Work): Promise<void> {
  const { writeFirstConfig } = await import("../gateway/first-config.ts");
  const { Gateway } = await import("../gateway/gateway.ts");
  writeFirstConfig(home);
  const gateway = await Gateway.start({ home, brief: true });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => void gateway.stop().finally(() => process.exit(128 + constants.signals[signal])));
  }
  try {
    await work({ client: new Client(home, gateway.url), brief: true });
  } finally {
    await gateway.stop();
  }
}

/** Does the work on the running gateway, or else on one that lives only as long as the work. */
export async function withGateway(home: Home, work: Work): Promise<void> {
  const running = readRunning(home);
  if (running) return onRunning(home, running, work);
  const { claimHome } = await import("./claim-home.ts");
  const claim = await claimHome(home);
  if ("running" in claim) return onRunning(home, claim.running, work);
  await onBrief(home, work).finally(claim.release);
}
