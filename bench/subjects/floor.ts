import { join } from "node:path";
import { build } from "tsdown";
import { inProject } from "../lab.ts";
import { claudeAccount } from "./bare.ts";
import { freePort, startServer } from "./server.ts";
import type { Subject } from "./subject.ts";

const FOLDER = inProject(".cache/floor");

/** Bundled as Trunkline is, or it would spend its start on finding files. */
export async function buildFloor(): Promise<void> {
  const entry = inProject("bench/subjects/floor-server.ts");
  await build({ config: false, entry, outDir: FOLDER, dts: false, deps: { onlyBundle: false }, logLevel: "error" });
}

export const floor: Subject = async (lab, { runtime, home = lab.newHome() }) => {
  const port = await freePort();
  const args = [join(FOLDER, "floor-server.mjs"), String(port), runtime, lab.modelUrl];
  return startServer({ args, env: claudeAccount(lab.modelUrl), home, port, healthPath: "/health", model: "floor" });
};
