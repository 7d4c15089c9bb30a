import { spawn } from "node:child_process";
import { createHome, type Home, locateHome } from "../../config/home.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { print, programName } from "../output.ts";

/** What a detached gateway tells the command that started it. */
type Verdict = { report: string } | { error: string };

async function detach(home: Home): Promise<void> {
  createHome(home);
  const args = [...process.execArgv, process.argv[1] ?? "", "daemon", "start", "--report-to-parent"];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "ignore", "ignore", "ipc"] });
  const verdict = await new Promise<Verdict>((resolve, reject) => {
    child.once("message", resolve).once("error", reject);
    child.once("close", (code, signal) => {
      resolve({ error: `The gateway ended as it started (${signal ?? code}). Start it without --detach to see why.` });
    });
  });
  if (child.connected) child.disconnect();
  child.unref();
  if ("error" in verdict) throw new UserError("unavailable", verdict.error);
  print(verdict.report);
  print(`It runs in the background (pid ${child.pid}) until \`${programName()} daemon stop\`.`);
}

export async function start(options: { detach?: boolean; reportToParent?: boolean }): Promise<void> {
  const home = locateHome();
  if (options.detach) return detach(home);
  const { serve } = await import("../serve.ts");
  if (!options.reportToParent) return serve(home, { echoLog: true, say: print });

  // The parent listens for one message, and may have been interrupted before it.
  const tell = (verdict: Verdict) => {
    if (process.connected) process.send?.(verdict, () => {});
  };
  await serve(home, { echoLog: false, say: (report) => tell({ report }) }).catch((error) => {
    tell({ error: messageOf(error) });
    throw error;
  });
}
