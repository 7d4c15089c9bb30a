import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { decide } from "./decide.ts";
import { stepsOf } from "./steps.ts";

function repository() {
  const workspace = realpathSync(mkdtempSync(join(tmpdir(), "git-")));
  onTestFinished(() => rmSync(workspace, { recursive: true }));
  const cwd = join(workspace, "repo");
  mkdirSync(cwd);
  const identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
  const git = (line: string) =>
    execFileSync("git", [...identity, ...line.split(" ")], { cwd, stdio: "pipe" })
      .toString()
      .trim();
  writeFileSync(join(cwd, ".gitignore"), ".env\n");
  writeFileSync(join(cwd, ".env"), "secret");
  for (const line of ["init", "add .", "commit -m first"]) git(line);
  const context = { mode: "ask", workspace, home: join(workspace, "home"), trusted: true, readable: [] };
  const outcome = (command: string, rules = []) =>
    decide({ id: "1", name: "Bash", kind: "shell", command, cwd }, { ...context, rules }).outcome;
  return { cwd, git, outcome };
}

test("patches are shown unasked until a secret could be in them", () => {
  const { cwd, git, outcome } = repository();
  const outcomes = () =>
    ["git diff", "git diff --cached", "git show", "git log -p"].map((line) => outcome(line)).join();
  expect(outcomes()).toBe("allow,allow,allow,allow");
  expect(outcome(`git show ${git("rev-parse --short HEAD")}`)).toBe("allow");
  expect(outcome("git diff .. .")).toBe("ask");
  expect(outcome(`git show ${git("hash-object -w .env")}`)).toBe("ask");

  writeFileSync(join(cwd, "site.pem"), "secret");
  expect(outcomes()).toBe("ask,ask,ask,ask");
  for (const line of ["add .", "commit -m leak", "rm site.pem"]) git(line);
  expect(outcomes()).toBe("ask,ask,ask,ask");
  git("commit -m removed");
  expect(outcomes()).toBe("allow,allow,ask,ask");
  expect(outcome("git diff HEAD~1")).toBe("ask");

  const dropped = git("rev-parse HEAD");
  git("reset --hard HEAD~2");
  expect(outcomes()).toBe("allow,allow,allow,allow");
  expect(outcome(`git show ${dropped}`)).toBe("ask");
});

test("looking for secrets runs no program that the repository's config names", () => {
  const { cwd, git, outcome } = repository();
  writeFileSync(join(cwd, ".git/info/attributes"), "* merge=own\n");
  for (const [branch, start] of [
    ["left", "HEAD"],
    ["right", "HEAD~"],
  ]) {
    git(`checkout -b ${branch} ${start}`);
    writeFileSync(join(cwd, ".gitignore"), `.env\n${branch}\n`);
    git("commit -am edit");
  }
  git("merge -s ours left -m merged");
  const program = join(cwd, "../program");
  writeFileSync(program, `#!/bin/sh\ntouch ${program}.ran\n`, { mode: 0o755 });
  for (const setting of [`core.fsmonitor ${program}`, `merge.own.driver ${program}`, "log.diffMerges remerge"]) {
    git(`config ${setting}`);
  }
  outcome("git log -p");
  expect(existsSync(`${program}.ran`)).toBe(false);
});

test("a rule covers a commit message in a quoted here-document, and nothing that could run", () => {
  const { cwd, outcome } = repository();
  const commit = (body: string, delimiter = "'EOF'") => `git commit -m "$(cat <<${delimiter}\n${body}\nEOF\n)"`;
  const message = 'Don\'t read .env: use `$HOME` or $(pwd)\n\nSee [the "docs"](https://example.com/a).';
  expect(outcome(`git add . && ${commit(message)}`, ["git add", "git commit"])).toBe("allow");
  expect(outcome(commit(message))).toBe("ask");
  const byBash = execFileSync("bash", ["-c", commit(message).replace("git commit -m", "printf %s")]).toString();
  expect(stepsOf(commit(message), cwd)[0].args[2].text).toBe(byBash);
  for (const command of [
    commit("$(touch x)", "EOF"),
    commit("a\nEOF\ntouch x\ncat <<'EOF'\nb"),
    commit('a )"; touch x; "('),
    `${commit("it's")} -m ')"; touch x; #'`,
    commit("a").replace("<<'EOF'", "<<'EOF' .env"),
    commit(".env").replace("-m", "-F"),
    commit(".env").replace("git commit -m", "cat"),
    "git commit --author -m -F.env",
  ]) {
    expect(outcome(command, ["git commit"]), command).toBe("ask");
  }
});
