// The soak has a process table of its own, so all that is listed here was started by it or by the gateway.
import { readdirSync, readFileSync } from "node:fs";

function describe(pid: number) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, parentPid] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
    return state === "Z" ? [] : [{ pid, parentPid: Number(parentPid), command }];
  } catch {
    // It has just exited.
    return [];
  }
}

/** All that any gateway has started, however it has detached itself since. */
export function startedByGateways() {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const isOurOwn = ({ pid, parentPid }) => pid === 1 || pid === process.pid || parentPid === process.pid;
  return pids.flatMap((pid) => describe(Number(pid))).filter((one) => !isOurOwn(one));
}

export function childrenOf(pid: number) {
  return startedByGateways().filter(({ parentPid }) => parentPid === pid);
}
