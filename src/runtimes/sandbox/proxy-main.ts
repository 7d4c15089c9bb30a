// A program of its own, since the library keeps one list of hosts for each process. It is that list's proxy, and
// turns scripts into sandboxed commands. It runs in an empty folder, because the library plants files in its own.
import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { SandboxManager, type SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { messageOf } from "../../core/errors.ts";
import { linesOf } from "../../core/lines.ts";
import { findProgram } from "../detect.ts";
import { quote } from "./script.ts";

export interface WrapRequest {
  id: string;
  script: string;
  filesystem: SandboxRuntimeConfig["filesystem"];
}

export interface WrapReply {
  id: string;
  command?: string;
  problem?: string;
}

const PACKAGES = { bwrap: "bubblewrap", socat: "socat", rg: "ripgrep" };

/** macOS has all that it needs built in. */
function linuxPrograms() {
  const missing = Object.entries(PACKAGES).flatMap(([program, name]) => (findProgram(program) ? [] : name));
  if (missing.length > 0) throw new Error(`install ${missing.join(" and ")}`);
  // Without this filter the library carries on, and leaves Unix sockets such as Docker's within reach.
  const applyPath = join(import.meta.dirname, "seccomp", process.arch, "apply-seccomp");
  if (!existsSync(applyPath)) throw new Error(`there is no system call filter for ${process.arch}`);

  // Without `nodelay`, each request waits 40 ms.
  const socatPath = resolve("socat");
  const relay = `for word; do [[ $word = TCP* ]] && word+=,nodelay; words+=("$word"); done`;
  const script = `#!/usr/bin/env -S bash --norc\n${relay}\nexec ${quote(String(findProgram("socat")))} "\${words[@]}"\n`;
  writeFileSync(socatPath, script, { mode: 0o700 });
  return { seccomp: { applyPath }, bwrapPath: findProgram("bwrap"), socatPath };
}

async function initialize(hosts: string[]): Promise<void> {
  await SandboxManager.initialize({
    network: { allowedDomains: hosts, deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    ...(process.platform === "linux" && linuxPrograms()),
  });
}

const ready = initialize(process.argv.slice(2));
// Each request is told of a failure.
ready.catch(() => {});

async function answerRequests(): Promise<void> {
  for await (const line of linesOf(process.stdin)) {
    const { id, script, filesystem } = JSON.parse(line) as WrapRequest;
    const reply: WrapReply = { id };
    try {
      await ready;
      filesystem.allowRead?.push(process.cwd());
      reply.command = await SandboxManager.wrapWithSandbox(script, "bash", { filesystem }, undefined, {
        commandId: id,
      });
    } catch (error) {
      reply.problem = messageOf(error);
    }
    process.stdout.write(`${JSON.stringify(reply)}\n`);
  }
  await SandboxManager.reset();
}

void answerRequests();
