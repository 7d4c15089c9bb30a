import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { UserError } from "../core/errors.ts";

const MAX_OUTPUT_BYTES = 128 * 2 ** 20;
const TIMEOUT_MS = 120_000;

export interface GitOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Buffer;
  encoding?: BufferEncoding;
  signal?: AbortSignal;
  /** A program that runs git, with its arguments. */
  wrapper?: string[];
}

/** Git ran and said no. Its words can hold paths, so they are for the log. */
export class GitError extends Error {}
export class GitTimeout extends UserError {}

/** For git's quick local commands. What can run a hook or reach a server goes through the supervisor instead. */
export function runGit(args: string[], given: GitOptions): Promise<string> {
  const { cwd, env, input, signal, encoding = "utf8", wrapper = [] } = given;
  const [program = "git", ...words] = [...wrapper, "git", ...args];
  const missing = `${program === "git" ? "Git" : program} is not installed.`;
  return new Promise((resolve, reject) => {
    const options = { cwd, env, encoding, signal, maxBuffer: MAX_OUTPUT_BYTES, timeout: TIMEOUT_MS };
    const child = execFile(program, words, options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (signal?.aborted) reject(new UserError("unavailable", "The gateway is stopping."));
      else if (error.killed) reject(new GitTimeout("unavailable", "Git took over two minutes in this folder."));
      else if (error.code !== "ENOENT") reject(new GitError(`git ${args[0]}: ${stderr}`, { cause: error }));
      else reject(new UserError("unavailable", existsSync(cwd) ? missing : "The folder is gone."));
    });
    // Git may exit before it reads its input; its exit code tells the story.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** For `.catch`, where a refusal is an answer. */
export function ifRefused(error: unknown): undefined {
  if (error instanceof GitError) return undefined;
  throw error;
}

export const splitNul = (output: string) => output.split("\0").filter(Boolean);
export const joinNul = (entries: string[]) => entries.map((entry) => `${entry}\0`).join("");
