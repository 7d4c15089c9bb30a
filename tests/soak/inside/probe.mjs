// Preloaded into the gateway: a wall clock that the soak can move, and a measurement on SIGUSR2.
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const folder = process.env.SOAK_FOLDER;
// The gateway's children keep the true time.
delete process.env.NODE_OPTIONS;

const readOffset = () => Number(readFileSync(join(folder, "clock"), "utf8"));
let offsetMs = readOffset();
setInterval(() => {
  offsetMs = readOffset();
}, 100).unref();

const trueNow = Date.now;
Date.now = () => trueNow() + offsetMs;
globalThis.Date = new Proxy(Date, {
  construct: (TrueDate, args, target) => Reflect.construct(TrueDate, args.length > 0 ? args : [Date.now()], target),
});

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

process.on("SIGUSR2", async () => {
  // What a finalizer lets go of is only freed by the next collection.
  for (let pass = 0; pass < 3; pass++) {
    collectGarbage();
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  const { rss, external } = process.memoryUsage();
  // Compiled code grows for as long as the optimiser finds work, and is no leak.
  const dataSpaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.includes("code"));
  const heldBytes = dataSpaces.reduce((sum, space) => sum + space.space_used_size, external);
  const sample = { heldBytes, residentBytes: rss, descriptors: readdirSync("/proc/self/fd").length };
  writeFileSync(join(folder, "sample.partial"), JSON.stringify(sample));
  renameSync(join(folder, "sample.partial"), join(folder, "sample.json"));
});
