#!/usr/bin/env node
import { createHome, locateHome } from "../config/home.ts";
import { writeFirstConfig } from "../gateway/first-config.ts";
import { Gateway } from "../gateway/gateway.ts";
import { tryLock } from "../store/lock.ts";

const home = locateHome();
createHome(home);
const release = tryLock(home.lock);
if (!release) throw new Error("A gateway is already running for this home.");
writeFirstConfig(home);
const gateway = await Gateway.start({ home, echoLog: true });
process.once("SIGTERM", async () => {
  await gateway.stop();
  release();
  process.exit(0);
});
