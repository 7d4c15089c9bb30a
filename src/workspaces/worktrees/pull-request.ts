import { UserError } from "../../core/errors.ts";
import { inlineCode } from "../../core/markdown.ts";
import type { Worktree } from "./records.ts";
import { lastWords, type Workbench } from "./workbench.ts";

const LINK = /https?:\/\/[^\s<>]+\/(?:pull|merge_requests)\/\d+/g;

interface Proposal extends Pick<Worktree, "branch" | "base"> {
  title: string;
  body: string;
}

const FORGES = {
  gh: ({ branch, base, title, body }: Proposal) => [
    ...["pr", "create", `--head=${branch}`, `--base=${base}`],
    ...[`--title=${title}`, `--body=${body}`],
  ],
  glab: ({ branch, base, title, body }: Proposal) => [
    ...["mr", "create", `--source-branch=${branch}`, `--target-branch=${base}`],
    ...[`--title=${title}`, `--description=${body}`, "--yes"],
  ],
};
type Forge = keyof typeof FORGES;

/** A server of the person's own could be either, and each program refuses a host that it does not know. */
function forgesFor(remoteUrl: string): Forge[] {
  const host = /^(?:\w+:\/\/)?(?:[^@/]+@)?([^:/]*)/.exec(remoteUrl)?.[1] ?? "";
  if (/github/i.test(host)) return ["gh"];
  return /gitlab/i.test(host) ? ["glab"] : ["gh", "glab"];
}

/** Pushes what is committed. The link is absent if a request was already open and the program did not name it. */
export async function openPullRequest(bench: Workbench, worktree: Worktree, title: string) {
  const { root, branch, base } = worktree;
  const subjects = await bench.read(root, "log", "--reverse", "--format=- %s", "-50", `refs/heads/${base}..HEAD`, "--");
  if (!subjects) throw new UserError("invalid", `There is nothing here that ${inlineCode(base)} does not have.`);
  const tracked = await bench.ask(root, "config", `branch.${base}.remote`);
  const remote = tracked && tracked !== "." ? tracked : "origin";
  const url = await bench.ask(root, "remote", "get-url", "--", remote);
  if (!url) throw new UserError("invalid", `The repository has no remote ${inlineCode(remote)} to push to.`);

  const candidates = forgesFor(url);
  const installed: Forge[] = [];
  for (const forge of candidates) {
    if ((await bench.run(root, ["command", "-v", forge])).exitCode === 0) installed.push(forge);
  }
  if (installed.length === 0) {
    const names = candidates.map(inlineCode).join(" or ");
    throw new UserError("unavailable", `Nothing was pushed. Install ${names} on the gateway's machine, and sign in.`);
  }
  const push = ["push", "--quiet", "--set-upstream", "--", remote, `HEAD:refs/heads/${branch}`];
  await bench.git(root, push, "The branch could not be pushed.");

  const complaints: string[] = [];
  for (const forge of installed) {
    const result = await bench.run(root, [forge, ...FORGES[forge]({ branch, base, title, body: subjects })]);
    const link = result.output.match(LINK)?.at(-1);
    if (result.exitCode === 0) return { link, isNew: true };
    if (result.output.includes("already exists")) return { link, isNew: false };
    complaints.push(`${forge}: ${lastWords(result, root)}`);
  }
  throw new UserError("unavailable", `The branch was pushed, but no request was opened.\n${complaints.join("\n")}`);
}
