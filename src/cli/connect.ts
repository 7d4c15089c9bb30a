import { constants } from "node:os";
import { type Home, locateHome } from "../config/home.ts";
import { UserError } from "../core/errors.ts";
import { readRunning } from "../gateway/running.ts";
import { Client } from "./client.ts";

export interface Connection {
  client: Client;
  /** The gateway runs inside this command, so nobody else can answer an approval. */
  brief: boolean;
}

type Work<Result> = (connection: Connection) => Promise<Result>;

async function onBrief<Result>(home: Home, work: Work<Result>): Promise<Result> {
  const { writeFirstConfig } = await import("../gateway/first-config.ts");
  const { Gateway } = await import("../gateway/gateway.ts");
  writeFirstConfig(home);
  const gateway = await Gateway.start({ home, brief: true });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => void gateway.stop().finally(() => process.exit(128 + constants.signals[signal])));
  }
  try {
    return await work({ client: new Client(home, gateway.url), brief: true });
  } finally {
    await gateway.stop();
  }
}

/** Does the work on the running gateway, or else on one that lives only as long as the work. */
export async function withGateway<Result>(work: Work<Result>, home = locateHome()): Promise<Result> {
  const running = readRunning(home);
  const claim = running ? { running } : await (await import("./claim-home.ts")).claimHome(home);
  if ("release" in claim) return onBrief(home, work).finally(claim.release);
  if (home.config !== locateHome().config) {
    const fix = "Stop it, or set TRUNKLINE_HOME to another folder.";
    throw new UserError("conflict", `A gateway is running with its own config, so ${home.config} cannot apply. ${fix}`);
  }
  return work({ client: new Client(home, claim.running.url), brief: false });
}

/** For a command that makes one call. */
export function callGateway<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  return withGateway(({ client }) => client.call<Reply>(method, path, body));
}
