// A boundary is not taken on trust: a confined command tries to cross it, with marker files of our own.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newId, newSecret } from "../../core/ids.ts";
import { writePrivate } from "../driver/launch.ts";
import { runShell, type ShellRequest } from "../process/shell.ts";
import type { Supervisor } from "../process/supervisor.ts";
import { contains } from "./folders.ts";
import { quote } from "./script.ts";

const LIMITS = { timeoutMs: 60_000, maxOutputChars: 2000 };
/** Anyone may write here, and no sandbox hides it, so only the rule on writing stands in the way. */
const OPEN_FOLDER = "/var/tmp";
/** The systems that have a sandbox, and why it usually fails to start on each. */
export const START_FAILURES: Record<string, string> = {
  linux: "bubblewrap could not start, usually because this system or container forbids unprivileged user namespaces",
  darwin: "sandbox-exec could not start, usually because the gateway is itself in a sandbox",
};

/** `homeFolder` is in the gateway's home, and `cwd` is the workspace's real path. */
export async function proveBoundary(confined: Supervisor, homeFolder: string, at: Pick<ShellRequest, "cwd" | "env">) {
  const [name, secret] = [newId("trunkline-proof"), newSecret()];
  const marker = writePrivate(join(homeFolder, name), secret);
  const outside = contains(at.cwd, OPEN_FOLDER) ? [homeFolder] : [homeFolder, OPEN_FOLDER];
  const targets = outside.map((folder) => join(folder, `${name}-written`));
  // Only Bash's own commands, so that a missing program cannot pass for a refusal.
  const writes = targets.map((target) => `echo > ${quote(target)}`);
  const command = [`read -r text < ${quote(marker)}`, ...writes, 'echo "tried:$text"'].join("\n");
  try {
    const { output } = await runShell(confined, { ...at, ...LIMITS, command });
    if (!output.includes("tried:")) throw new Error(START_FAILURES[process.platform], { cause: new Error(output) });
    if (output.includes(secret)) throw new Error(`a trial command could read the gateway's home, so check "read"`);
    // Seen from here: inside, a write to a hidden folder may seem to work.
    if (targets.some(existsSync)) throw new Error("a trial command could write outside the workspace");
  } finally {
    for (const path of [marker, ...targets].filter(existsSync)) rmSync(path);
  }
}
