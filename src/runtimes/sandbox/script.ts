// The Bash script that starts a program, once it is inside the sandbox.
import { existsSync, realpathSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import type { SandboxPlan } from "../../core/runtime.ts";
import { CHOOSES_CODE } from "../environment.ts";
import { MOVED_FOLDERS } from "./sign-in.ts";

export const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The sandbox has a loopback of its own, on which the library's proxy listens here. */
const PROXY_PORT = 3128;

/** Many programs never use a proxy for loopback, so each allowed port is relayed under its own number. */
function relay(port: number): string {
  const listen = `TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,nodelay`;
  const target = `PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT},proxyauth=$login,nodelay`;
  return `(socat ${listen} "${target}" </dev/null >/dev/null 2>&1 &)`;
}

function awaitListener(port: number): string {
  const listening = `:${port.toString(16).toUpperCase().padStart(4, "0")} 0*:0000 0A`;
  return `for _ in {1..1000}; do grep -qs '${listening}' /proc/net/tcp /proc/net/tcp6 && break; sleep 0.005; done`;
}

/** A path is visible only where it really is, so a link that led there from a hidden folder is made again. */
function relink(path: string): string[] {
  if (!isAbsolute(path) || !existsSync(path) || realpathSync(path) === path) return [];
  const [link, folder, target] = [path, dirname(path), realpathSync(path)].map(quote);
  return [`[ -e ${link} ] || { mkdir -p ${folder} && ln -s ${target} ${link}; } 2>/dev/null`];
}

interface Start {
  words: string[];
  env: Record<string, string>;
  /** The paths that the program will use. */
  paths: string[];
  ports: number[];
  lentFolder: string;
}

/** The sandbox has a `/tmp` and a loopback of its own. */
function onLinux(ports: number[]): string[] {
  return [
    "export TMPDIR=/tmp NO_PROXY=localhost,127.0.0.1,::1",
    `login=\${HTTP_PROXY#http://}; login=\${login%@*}; login=$(printf %b "\${login//%/\\\\x}")`,
    ...ports.map(relay),
    ...[PROXY_PORT, ...ports].map(awaitListener),
  ];
}

/** Both are the machine's own. Of loopback only the proxy's port is open, so the proxy must carry the rest. */
const ON_MACOS = ['export TMPDIR="$HOME/tmp" NO_PROXY=', 'mkdir -p "$TMPDIR"'];

export function startScript(plan: SandboxPlan, { words, env, paths, ports, lentFolder }: Start): string {
  const heldBack = Object.entries(env).filter(([name]) => CHOOSES_CODE.test(name));
  return [
    ...heldBack.map(([name, value]) => `export ${name}=${quote(value)}`),
    ...[...paths, plan.stateFolder, plan.cacheFolder, ...plan.readable].flatMap(relink),
    // Not before now: the shells that lead here would read a start-up file that the agent wrote.
    `export HOME=${quote(plan.stateFolder)} XDG_CACHE_HOME=${quote(plan.cacheFolder)}`,
    ...(process.platform === "darwin" ? ON_MACOS : onLinux(ports)),
    'export CLAUDE_CODE_TMPDIR="$TMPDIR" no_proxy="$NO_PROXY" NODE_USE_ENV_PROXY=1',
    `unset SSH_AUTH_SOCK XDG_RUNTIME_DIR ${Object.keys(MOVED_FOLDERS).join(" ")}`,
    `cp -R ${quote(lentFolder)}/. "$HOME"`,
    `exec ${words.map(quote).join(" ")}`,
  ].join("\n");
}
