// The seam. A sandboxed agent's adapter is built on a supervisor that can start nothing outside the sandbox.
import { mkdirSync, realpathSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { type Launch, RuntimeFailure, type SandboxPlan } from "../../core/runtime.ts";
import type { RuntimeServices } from "../adapter.ts";
import { findProgram } from "../detect.ts";
import { runShell } from "../process/shell.ts";
import type { Child, SpawnRequest, Supervisor } from "../process/supervisor.ts";
import { contains, fileRules } from "./folders.ts";
import { loopbackPorts, runtimeHosts } from "./hosts.ts";
import { Proxies } from "./proxies.ts";
import { startScript } from "./script.ts";
import { lendSignIn } from "./sign-in.ts";

const TRIAL_TIMEOUT_MS = 30_000;
const NO_NAMESPACES =
  "bubblewrap could not start, usually because this system or container forbids unprivileged user namespaces";

interface Cell {
  plan: SandboxPlan;
  workspace: string;
  hosts: string[];
  /** Read-only inside: the files that the adapter hands to its CLI. */
  scratchFolder: string;
}

const lentFolderOf = ({ scratchFolder }: Cell) => join(scratchFolder, "lent");

export class Sandboxes {
  readonly #services: RuntimeServices;
  readonly #proxies: Proxies;
  #proven = false;

  constructor(services: RuntimeServices) {
    this.#services = services;
    this.#proxies = new Proxies(services.supervisor);
  }

  /** Rejects with a `RuntimeFailure` that says why, where the sandbox cannot be set up. */
  async servicesFor(runtime: string, launch: Launch, plan: SandboxPlan, toolsUrl: string): Promise<RuntimeServices> {
    const scratchFolder = join(this.#services.scratchFolder, `sandbox-${basename(plan.stateFolder)}`);
    const hosts = [...plan.hosts, ...runtimeHosts(runtime, launch, toolsUrl)];
    const cell = { plan, workspace: launch.workspace, hosts, scratchFolder };
    const supervisor = this.#services.supervisor.through((request) => this.#spawn(cell, request));
    try {
      this.#prepare(cell);
      await lendSignIn(lentFolderOf(cell), runtime, launch);
      if (!this.#proven) await this.#prove(supervisor, launch);
    } catch (cause) {
      const message = `This agent runs only in a sandbox, which cannot be set up: ${messageOf(cause)}.`;
      throw new RuntimeFailure("rejected", message, { cause });
    }
    return { ...this.#services, supervisor, scratchFolder };
  }

  #prepare({ plan, workspace }: Cell): void {
    if (process.platform !== "linux") throw new Error("it needs Linux");
    if (contains(realpathSync(workspace), realpathSync(homedir()))) {
      throw new Error("the workspace holds your whole home folder, so give the agent a narrower one");
    }
    // The library would take such a path for a pattern, and might hide nothing.
    if ([workspace, ...plan.hidden].some((path) => /[*?[\]]/.test(path))) {
      throw new Error("the path of a workspace or of the home has one of * ? [ ] in it");
    }
    // The attachments' folder too, so that files which arrive later appear in it.
    for (const folder of [plan.stateFolder, plan.cacheFolder, plan.attachmentFolder ?? []].flat()) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      utimesSync(folder, new Date(), new Date());
    }
  }

  /** An adapter would report a sandbox that cannot start as a crash of its CLI. */
  async #prove(supervisor: Supervisor, { workspace, env }: Launch): Promise<void> {
    const trial = { command: "true", cwd: workspace, env, timeoutMs: TRIAL_TIMEOUT_MS, maxOutputChars: 2000 };
    const { exitCode, output } = await runShell(supervisor, trial);
    if (exitCode !== 0) throw new Error(NO_NAMESPACES, { cause: new Error(output) });
    this.#proven = true;
  }

  async #spawn(cell: Cell, { command, args, cwd, env, ports: callbackPorts = [] }: SpawnRequest): Promise<Child> {
    const { plan, workspace, scratchFolder } = cell;
    const program = findProgram(command.includes("/") ? resolve(cwd, command) : command, env.PATH);
    if (!program) throw Object.assign(new Error(`${command} was not found`), { code: "ENOENT" });
    const ports = [...loopbackPorts(cell.hosts), ...callbackPorts];
    const hosts = [...new Set([...cell.hosts, ...ports.map((port) => `127.0.0.1:${port}`)])];
    const handed = [scratchFolder, plan.attachmentFolder ?? []].flat();
    const filesystem = fileRules(plan, { workspace, handed, program, path: env.PATH ?? "" });
    const paths = [workspace, ...handed, ...(env.PATH?.split(delimiter) ?? []), program];
    const script = startScript(plan, { words: [program, ...args], paths, ports, lentFolder: lentFolderOf(cell) });

    const proxy = await this.#proxies.for(hosts);
    const child = await proxy.serve({ script, filesystem }, (wrapped) =>
      this.#services.supervisor.spawn({ command: "/bin/bash", args: ["--norc", "-c", wrapped], cwd, env }),
    );
    // Without its proxy it could not even reach its model.
    void Promise.race([proxy.ended, child.exited]).then(() => child.stop());
    return child;
  }
}
