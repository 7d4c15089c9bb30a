import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { putFiles } from "./real-clis.ts";

export const TEN_LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_OPTIONAL_LOCKS: "0" };
  return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

/** A repository in the middle of someone's day: a stash, and staged, unstaged, untracked and ignored work. */
export function busyRepository(folder) {
  mkdirSync(folder, { recursive: true });
  const inRepo = (...args) => git(folder, ...args);
  inRepo("init", "--initial-branch=main");
  inRepo("config", "user.name", "Test");
  inRepo("config", "user.email", "test@example.com");
  putFiles(folder, { "app.txt": TEN_LINES, "staged.txt": "a\n", "unstaged.txt": "a\n", ".gitignore": "dist/\n.env\n" });
  inRepo("add", "--all");
  inRepo("commit", "--message=Begin");
  putFiles(folder, { "app.txt": "stashed\n" });
  inRepo("stash");
  putFiles(folder, { "staged.txt": "b\n" });
  inRepo("add", "staged.txt");
  putFiles(folder, { "unstaged.txt": "b\n", "untracked.txt": "mine\n", ".env": "KEY=first-value\n", "dist/out": "" });
  return {
    folder,
    git: inRepo,
    read: (path) => readFileSync(join(folder, path), "utf8"),
    /** All that must stay as the person left it. */
    state: () => ({
      index: readFileSync(join(folder, ".git/index"), "base64"),
      refs: inRepo("for-each-ref"),
      objects: inRepo("count-objects"),
      status: inRepo("status", "--porcelain"),
      diff: inRepo("diff", "HEAD"),
    }),
  };
}
