// Reads the operating system's process table: /proc on Linux, `ps` elsewhere.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** Every supervised child gets this variable, and its descendants inherit it, even those that detach. */
export const MARKER_VARIABLE = "TRUNKLINE_PROCESS";

export interface ProcessRow {
  pid: number;
  parentPid: number;
  groupId: number;
  /** Tells a process from a later one with the same pid. */
  started: string;
  residentBytes: number;
  marker?: string;
  /** It is between two programs, so its marker cannot be read just now. */
  isLoading?: boolean;
}

const MARKER = new RegExp(`(?:^|[\\0 ])${MARKER_VARIABLE}=(\\w+)`);
const PAGE_BYTES = 4096;
const PS_LINE = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+((?:\S+\s+){4}\d{4})\s+(.*)$/;

function readProcFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    // It has just exited, or belongs to another user.
    return "";
  }
}

function fromProc(pid: number): ProcessRow[] {
  const stat = readProcFile(pid, "stat");
  // The fields after the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return [];
  const environment = readProcFile(pid, "environ");
  const [virtualBytes, codeStart, environmentStart, environmentEnd] = [20, 23, 47, 48].map((index) => fields[index]);
  const row = {
    pid,
    parentPid: Number(fields[1]),
    groupId: Number(fields[2]),
    started: String(fields[19]),
    residentBytes: Number(fields[21]) * PAGE_BYTES,
    marker: MARKER.exec(environment)?.[1],
    isLoading: environment === "" && virtualBytes !== "0" && (codeStart === "0" || environmentStart !== environmentEnd),
  };
  return [row];
}

function fromPs(): ProcessRow[] {
  const columns = "pid=,ppid=,pgid=,rss=,state=,lstart=,command=";
  const options = { encoding: "utf8", maxBuffer: 256 * 1024 * 1024, env: { LC_ALL: "C" } } as const;
  return execFileSync("/bin/ps", ["-axEww", "-o", columns], options)
    .split("\n")
    .flatMap((line) => {
      const [, pid, parentPid, groupId, residentKb, state, started, command] = PS_LINE.exec(line) ?? [];
      if (!started || state?.startsWith("Z")) return [];
      return {
        pid: Number(pid),
        parentPid: Number(parentPid),
        groupId: Number(groupId),
        started,
        residentBytes: Number(residentKb) * 1024,
        marker: MARKER.exec(command ?? "")?.[1],
      };
    });
}

export function listProcesses(): ProcessRow[] {
  if (process.platform !== "linux") return fromPs();
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => fromProc(Number(name)));
}

export function findProcess(pid: number): ProcessRow | undefined {
  return process.platform === "linux" ? fromProc(pid)[0] : fromPs().find((row) => row.pid === pid);
}

/** The roots, with everything that descends from one or is in a process group that one leads. */
export function treeOf(table: ProcessRow[], isRoot: (row: ProcessRow) => boolean): ProcessRow[] {
  const others = table.filter((row) => row.pid !== process.pid);
  const members = new Set(others.filter(isRoot));
  for (const member of members) {
    for (const row of others) {
      if (row.parentPid === member.pid || row.groupId === member.pid) members.add(row);
    }
  }
  return [...members];
}
