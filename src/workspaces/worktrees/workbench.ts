import { homedir } from "node:os";
import { UserError } from "../../core/errors.ts";
import { clipStart } from "../../core/text.ts";
import { runShell, type ShellResult } from "../../runtimes/process/shell.ts";
import type { Supervisor } from "../../runtimes/process/supervisor.ts";
import { ifRefused, runGit } from "../git.ts";

const TIMEOUT_MS = 900_000;
const MAX_OUTPUT_CHARS = 20_000;
const SHOWN_OUTPUT_CHARS = 1000;

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** Runs programs in the person's own repository, with their settings, hooks and logins. */
export class Workbench {
  readonly #supervisor: Supervisor;
  readonly #signal: AbortSignal;
  readonly #env: Record<string, string>;

  constructor(supervisor: Supervisor, env: Record<string, string>, signal: AbortSignal) {
    this.#supervisor = supervisor;
    this.#signal = signal;
    this.#env = { ...env, GIT_TERMINAL_PROMPT: "0", GIT_EDITOR: "true", GH_PROMPT_DISABLED: "1", NO_COLOR: "1" };
  }

  /** Asks git something, without so much as refreshing the index. */
  async read(cwd: string, ...args: string[]): Promise<string> {
    return (await runGit(["--no-optional-locks", ...args], { cwd, env: this.#env })).replace(/\n$/, "");
  }

  /** Undefined where git has no answer. */
  ask(cwd: string, ...args: string[]): Promise<string | undefined> {
    return this.read(cwd, ...args).catch(ifRefused);
  }

  /** A command line from the config. */
  shell(cwd: string, command: string, stdin?: string): Promise<ShellResult> {
    const limits = { timeoutMs: TIMEOUT_MS, maxOutputChars: MAX_OUTPUT_CHARS };
    return runShell(this.#supervisor, { command, cwd, stdin, env: this.#env, signal: this.#signal, ...limits });
  }

  /** Each word reaches the program as it is. */
  run(cwd: string, words: string[], stdin?: string): Promise<ShellResult> {
    return this.shell(cwd, words.map(quote).join(" "), stdin);
  }

  /** Throws a `UserError` that begins with `failure` and goes on in git's own words. */
  async git(cwd: string, args: string[], failure: string, stdin?: string): Promise<void> {
    const result = await this.run(cwd, ["git", "--literal-pathspecs", ...args], stdin);
    if (result.exitCode !== 0) throw new UserError("conflict", `${failure}\n${lastWords(result, cwd)}`);
  }
}

/** The end of a program's output, for a chat: without this machine's paths, or a password in an address. */
export function lastWords({ output, timedOut }: ShellResult, cwd: string): string {
  const text = output
    .replaceAll(cwd, ".")
    .replaceAll(`${homedir()}/`, "~/")
    .replace(/:\/\/[^\s/@]+@/g, "://");
  return clipStart(`${text.trim()}${timedOut ? "\nTimed out after 15 minutes." : ""}`, SHOWN_OUTPUT_CHARS);
}
