import { basename } from "node:path";
import { isReaderProgram } from "./read-only.ts";

const HOST = "host:";
const TOOL = "tool:";

const anyOf = (words: string) => new RegExp(`^(${words.trim().split(/\s+/).join("|")})$`);

/** Programs that run, overwrite or send whatever they are given. A version, as in `python3.12`, is ignored. */
const OPEN_ENDED_PROGRAM = anyOf(`
  (ba|z|da|k|c|tc|fi|a|mk|tcl)?sh pwsh powershell nu busybox eval exec source \\. command builtin trap alias export set
  unset declare typeset local readonly let read mapfile printf test hash enable shopt setopt pushd popd fc
  node(js)? deno tsx ts-node zx i?python pypy py ruby irb perl php lua(jit)? r rscript julia java jshell osascript
  [gmn]?awk jq yq expect sqlite psql mysql gdb lldb n?vim? ex ed emacs nano less more man code open xdg-open
  sudo doas su pkexec runuser env xargs parallel nohup nice ionice time timeout watch setsid stdbuf flock chroot
  unshare nsenter strace script screen tmux at crontab systemd-run launchctl caffeinate xcrun direnv corepack fd
  npx pnpx bunx uvx pipx rm shred dd mv cp ln install tee truncate chmod chown chgrp tar zip unzip patch rsync
  kill pkill killall curl wget ssh scp sftp nc ncat netcat socat telnet openssl printenv ps
  claude codex gemini opencode copilot pi devin trunkline`);
const OPEN_ENDED_SUBCOMMAND = anyOf(`
  exec x dlx eval run shell sh ssh repl config set alias api explore create init tool env auth token cp
  workspaces? extension codespace submodule bisect rebase filter-branch difftool mergetool credential apply am clean rm mv grep cat-file`);
/** Programs that do so many things that a rule must say which. */
const NEEDS_SUBCOMMAND = anyOf(`
  git gh npm pnpm yarn bun pip uv poetry conda cargo go gem bundle composer dotnet docker podman kubectl helm
  terraform aws gcloud az systemctl apt apt-get brew nix mise`);
const NEEDS_THIRD_WORD =
  /^((npm|pnpm|yarn|bun) (run|run-script|rum|urn)|(docker|podman) (compose|container)|gh (pr|issue|run|repo|release))$/;
const HAS_NO_SUBCOMMAND = anyOf("mkdir touch rmdir");
const PLAIN_PROGRAM = /^[\w./+-]+$/;
const PLAIN_WORD = /^[a-z][\w:-]*$/i;
const OPEN_ENDED_TOOL = /bash|shell|terminal|exec|eval|command|script|^unknown$|^other$/i;

export const hostRule = (host: string) => `${HOST}${host}`;
export const toolRule = (name: string) => `${TOOL}${name}`;

/** How many of a command's first words the longest matching rule spells out; 0 when none matches. */
export function matchedWords(rules: string[], words: string[]): number {
  const lengths = rules
    .map((rule) => rule.trim())
    .filter((rule) => rule !== "" && !rule.startsWith(HOST) && !rule.startsWith(TOOL))
    .map((rule) => rule.split(/\s+/))
    .filter((prefix) => prefix.every((word, index) => word === words[index]))
    .map((prefix) => prefix.length);
  return Math.max(0, ...lengths);
}

/** The rule to offer for a command, unless it would amount to allowing anything. */
export function suggestCommandRule([program = "", second = "", third = ""]: string[]): string | undefined {
  const name = basename(program)
    .toLowerCase()
    .replace(/(?<=[a-z])-?[\d.]+$/, "");
  if (!PLAIN_PROGRAM.test(program) || OPEN_ENDED_PROGRAM.test(name)) return undefined;
  if (isReaderProgram(name) && name !== "git") return undefined;
  if (HAS_NO_SUBCOMMAND.test(name)) return program;
  if (!PLAIN_WORD.test(second)) return NEEDS_SUBCOMMAND.test(name) ? undefined : program;
  if (NEEDS_THIRD_WORD.test(`${name} ${second}`)) {
    const isNarrow = PLAIN_WORD.test(third) && !OPEN_ENDED_SUBCOMMAND.test(third);
    return isNarrow ? `${program} ${second} ${third}` : undefined;
  }
  return OPEN_ENDED_SUBCOMMAND.test(second) ? undefined : `${program} ${second}`;
}

export function suggestToolRule(name: string): string | undefined {
  return /^[\w.:/-]+$/.test(name) && !OPEN_ENDED_TOOL.test(name) ? toolRule(name) : undefined;
}

/** A plain-text phrase that completes "Always allow …". */
export function describeRule(rule: string): string {
  if (rule.startsWith(HOST)) return `fetching pages from ${rule.slice(HOST.length)}`;
  if (rule.startsWith(TOOL)) return `the tool ${rule.slice(TOOL.length)}, with any input`;
  return `commands that start with "${rule}"`;
}
