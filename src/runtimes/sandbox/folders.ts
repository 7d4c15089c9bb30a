// Which files a sandbox may read and write.
import { existsSync, lstatSync, mkdirSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import type { SandboxPlan } from "../../core/runtime.ts";

type FileRules = SandboxRuntimeConfig["filesystem"];

/** The built program's folder. */
export const PROGRAM_FOLDER = dirname(fileURLToPath(import.meta.url));

/** The library leaves this writable unless told otherwise. */
const LIBRARY_TEMP = "/tmp/claude";
/** Programs outside the sandbox run what these name. */
const GIT_SETTINGS = ["hooks", "config", "config.worktree", "modules"];
const TOOL_SETTINGS = [".mcp.json", ".claude", ".codex", ".gemini", ".opencode", ".pi", ".vscode", ".idea", ".envrc"];

export const contains = (folder: string, path: string) => `${path}/`.startsWith(join(folder, "/"));
/** A link is none: the agent could have made it. */
const isFolder = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
export const real = (paths: string[]) => paths.filter(existsSync).map((path) => realpathSync(path));

/** A program from npm needs the packages beside it. */
function installationOf(program: string): string {
  return /^.*?\/node_modules(?=\/)/.exec(program)?.[0] ?? dirname(program);
}

/** What it takes to run programs that are installed in a hidden folder, as nvm's and most CLIs are. */
function programFolders(programs: string[], path: string): string[] {
  const folders = path.split(delimiter).filter(isAbsolute);
  const libraries = folders.filter((folder) => basename(folder) === "bin").map((folder) => join(folder, "../lib"));
  const own = [PROGRAM_FOLDER, process.execPath];
  return real([...folders, ...libraries, ...own, ...programs, ...programs.map(installationOf)]);
}

/** The settings in a workspace that its agent may read but not change. */
export function readOnlyIn(workspace: string): string[] {
  return TOOL_SETTINGS.map((name) => join(workspace, name)).filter(existsSync);
}

/** Only what exists: for anything else the library puts a placeholder in the workspace, which breaks `git add -A`. */
function protectedPaths(workspace: string, gitFolder: string): string[] {
  if (isFolder(gitFolder)) mkdirSync(join(gitFolder, "hooks"), { recursive: true });
  const gitLink = isFolder(join(workspace, ".git")) ? [] : [join(workspace, ".git")];
  return [
    ...GIT_SETTINGS.map((name) => join(gitFolder, name)),
    ...readOnlyIn(workspace),
    ...gitLink,
    LIBRARY_TEMP,
  ].filter(existsSync);
}

export function fileRules(
  plan: SandboxPlan,
  place: { workspace: string; alsoWritable: string[]; handed: string[]; program: string; path: string },
): FileRules {
  const workspace = realpathSync(place.workspace);
  const gitFolder = join(realpathSync(plan.repository), ".git");
  // A worktree keeps its commits in the repository that it came from.
  const isWorktree = place.workspace !== plan.repository && isFolder(gitFolder);
  const hidden = real([...plan.hidden, LIBRARY_TEMP]).filter((path) => path !== workspace);
  const opensNothingHidden = (folder: string) => !hidden.some((path) => contains(folder, path));
  // The agent could point a link in its workspace at anything, and from any of its conversations.
  const own = [workspace, place.workspace, plan.repository, dirname(gitFolder)];
  const isTrusted = (path: string) => !own.some((folder) => contains(folder, path));
  const path = place.path.split(delimiter).filter(isTrusted).join(delimiter);
  const programs = real([place.program].filter(isTrusted));
  const allowWrite = [workspace, ...real([plan.stateFolder, plan.cacheFolder, ...place.alsoWritable])];
  if (isWorktree) allowWrite.push(gitFolder);
  const rules = {
    denyRead: hidden,
    allowRead: [
      ...programFolders(programs, path).filter(opensNothingHidden),
      ...real([...plan.readable.filter(isTrusted), ...place.handed]),
    ],
    allowWrite,
    denyWrite: protectedPaths(workspace, gitFolder),
  };
  return process.platform === "darwin" ? forSeatbelt(rules) : rules;
}

/** On Linux the rules become mounts. On macOS they are only rules, so what a mount implies has to be said. */
function forSeatbelt(
  rules: Required<Pick<FileRules, "denyRead" | "allowRead" | "allowWrite" | "denyWrite">>,
): FileRules {
  const { denyRead, allowRead, allowWrite, denyWrite } = rules;
  const hiddenWithin = denyRead.filter((path) => allowWrite.some((folder) => contains(folder, path)));
  // The library keeps each folder above a denied path from being moved, or replaced by a link.
  const pins = allowWrite.map((folder) => join(folder, ".trunkline-pin"));
  return {
    ...rules,
    allowRead: [...allowRead, ...allowWrite],
    denyWrite: [...denyWrite, ...hiddenWithin, ...pins, LIBRARY_TEMP, join("/private", LIBRARY_TEMP)],
  };
}
