import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { prepareGateway } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles } from "../support/real-clis.ts";
import { busyRepository, git } from "../support/repository.ts";

const SLOW = { timeout: 240_000 };
const REMOTE_URL = "https://github.example/team/app.git";

/** Every program that the repository or the config names is `leak.sh`, which notes what it can see of the home. */
async function setUp() {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const agent = { runtime: "api", provider: "stub", model: "stub-model", mode: "yolo", sandbox: true };
  const gateway = prepareGateway({
    providers: { stub: { api: "openai", baseUrl: `${stub.url}/v1`, apiKey: "dummy" } },
    agents: { main: { ...agent, copy: [".env", "linked/marker"], setup: "sh leak.sh > built", check: "sh leak.sh" } },
  });
  const repo = busyRepository(gateway.workspace());
  const [marker, escaped] = [join(gateway.home, "marker"), join(gateway.home, "escaped")];
  const leak = `#!/bin/sh\ncat ${marker} 2>/dev/null && touch ${escaped}\necho ran\n`;
  putFiles(gateway.home, { marker: "MARK-HOME" });
  putFiles(repo.folder, { "leak.sh": leak, ".vscode/tasks.json": "{}", ".git/info/exclude": "built\nlinked\n" });
  repo.git("add", "leak.sh", ".vscode");
  repo.git("commit", "--message=More", "leak.sh", ".vscode");
  symlinkSync(gateway.home, join(repo.folder, "linked"));
  for (const hook of ["post-checkout", "pre-commit", "post-merge", "pre-push", "reference-transaction"]) {
    putFiles(repo.folder, { [`.git/hooks/${hook}`]: leak });
    chmodSync(join(repo.folder, ".git/hooks", hook), 0o755);
  }
  gateway.env.PATH = `${join(gateway.root, "bin")}:${gateway.env.PATH}`;
  putFiles(repo.folder, { ".git/bin/gh": leak });
  chmodSync(join(repo.folder, ".git/bin/gh"), 0o755);
  gateway.config.agents.main.env = { PATH: `${repo.folder}/.git/bin:${gateway.env.PATH}` };
  gateway.configure({});
  await gateway.start();
  const say = async (text) => {
    const { response, error } = await gateway.execute(text);
    return response ?? error.message;
  };
  return { gateway, repo, say, escaped };
}

test("a worktree is furnished, undone, merged and dropped, with nothing run outside the sandbox", SLOW, async () => {
  const { repo, say, escaped } = await setUp();
  const { status } = repo.state();
  expect(await say("/worktree feature")).toContain("Now working in");
  const folder = await say("!pwd");
  expect(readFileSync(join(folder, "built"), "utf8")).toBe("ran\n");
  expect([existsSync(join(folder, ".env")), existsSync(join(folder, "linked/marker"))]).toEqual([true, false]);
  await say("RUN[[echo a > feature.txt]]");
  expect(await say("/diff")).toContain("+a");
  expect(await say("/worktree merge")).toContain("removed the worktree");
  expect([repo.read("feature.txt"), repo.state().status, existsSync(folder)]).toEqual(["a\n", status, false]);

  await say("/worktree settings");
  await say("RUN[[touch also; git rm -q --cached .vscode/tasks.json; echo .vscode > .gitignore; git commit -qm Out]]");
  expect(await say("/worktree merge")).toContain("may not change `.vscode/tasks.json`");
  expect(existsSync(join(repo.folder, "also"))).toBe(false);
  const [confirmation] = /\/worktree drop settings [\w-]+/.exec(await say("/worktree drop"));
  expect(await say(confirmation)).toContain("Dropped");
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(1);
  expect(repo.git("branch", "--format=%(refname:short)")).toBe("main");
  expect(existsSync(escaped)).toBe(false);
});

test("a race's check runs in the sandbox, and its winner is kept", SLOW, async () => {
  const { repo, say, escaped } = await setUp();
  expect(await say("/race api,api RUN[[basename $PWD > won]]")).toMatch(/passed.*passed/s);
  expect(await say("/race keep 2")).toContain("Merged the work");
  expect(repo.read("won")).toMatch(/-2\n$/);
  expect(existsSync(escaped)).toBe(false);
});

test("/pr pushes to an address that was confirmed, from a repository of its own", SLOW, async () => {
  const { gateway, repo, say, escaped } = await setUp();
  const remote = join(gateway.root, "remote.git");
  git(gateway.root, "init", "--bare", remote);
  putFiles(gateway.root, {
    ".gitconfig": `[url "${remote}"]\ninsteadOf = ${REMOTE_URL}\n`,
    "bin/gh": "#!/bin/sh\ngit status\necho $(git config remote.origin.url)/pull/7\n",
  });
  chmodSync(join(gateway.root, "bin/gh"), 0o755);
  await say("/worktree feature");
  const folder = await say("!pwd");
  await say("RUN[[echo a > feature.txt]]");
  repo.git("remote", "add", "origin", remote);
  expect(await say("/pr")).toContain("only to a plain HTTP or SSH address");

  repo.git("remote", "set-url", "origin", REMOTE_URL);
  for (const key of ["core.fsmonitor", "uploadpack.packObjectsHook"]) repo.git("config", key, `sh ${folder}/leak.sh`);
  const question = await say("/pr Add it");
  expect([question.includes(REMOTE_URL), git(remote, "branch")]).toEqual([true, ""]);
  expect(await say(/\/pr #\S+ Add it/.exec(question)[0])).toContain(`${REMOTE_URL}/pull/7`);
  expect(git(remote, "show", "--format=%s", "--name-only", "trunkline/feature")).toBe("Add it\n\nfeature.txt");
  expect([existsSync(escaped), readdirSync(join(folder, ".."))]).toEqual([false, ["feature"]]);

  // A commit of its own making, with a file that it can name in a hidden repository but cannot read.
  const blob = git(remote, "hash-object", "-w", join(gateway.home, "marker"));
  const hidden = join(gateway.root, "hidden.git");
  renameSync(remote, hidden);
  git(gateway.root, "init", "--bare", remote);
  putFiles(repo.folder, { ".git/objects/info/alternates": join(hidden, "objects") });
  const quietly = (...args) => git(folder, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", ...args);
  quietly("update-index", "--add", "--cacheinfo", `100644,${blob},taken`);
  quietly("commit", "--message=Take");
  quietly("commit", "--all", "--message=Cover");
  expect(await say(/\/pr #\S+ Add it/.exec(question)[0])).toContain("Nothing was pushed");
  expect(git(remote, "branch")).toBe("");
});
