import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../access/policy/paths.ts";
import type { FileCopy, Plan } from "./plan.ts";

const KNOWLEDGE = /^((claude|agents|memory|soul|identity|user|tools)\.md|memory|skills|\.claude|\.agents)$/i;

/** Links are listed and not followed. `keeps` is asked about the names at the top. */
export function copiesOf(from: string, to: string, keeps = (_name: string) => true): FileCopy[] {
  const names = fs.existsSync(from) ? fs.readdirSync(from) : [];
  return names
    .filter((name) => name !== "node_modules" && keeps(name))
    .flatMap((name) => {
      const copy = { from: join(from, name), to: join(to, name) };
      const stats = fs.lstatSync(copy.from);
      if (stats.isDirectory()) return copiesOf(copy.from, copy.to);
      return stats.isFile() || stats.isSymbolicLink() ? copy : [];
    });
}

/** Gives the agent a workspace in the home. Of two files for one place, the first is kept. */
export function copyWorkspace(
  plan: Plan,
  agent: string,
  from: string,
  { skip, before, after }: { skip?: RegExp; before?: Record<string, string>; after?: (to: string) => FileCopy[] } = {},
): void {
  const { home } = plan.destination;
  const folder = join(home.folder, "workspaces", agent);
  const real = fs.existsSync(from) ? fs.realpathSync(from) : from;
  const holdsTokens = isWithin(real, plan.folder) || isWithin(real, home.folder);
  if (holdsTokens) {
    plan.leave(
      `Most of ${from}`,
      `It holds a gateway's own files, so ${agent} got only its persona, memory and skills.`,
    );
  }
  const keeps = (name: string) => !skip?.test(name) && (!holdsTokens || KNOWLEDGE.test(name));
  const written = Object.entries(before ?? {}).map(([name, text]) => ({ to: join(folder, name), text }));
  const copies = [...written, ...copiesOf(from, folder, keeps), ...(after?.(folder) ?? [])];
  plan.files.push({ what: `the workspace of ${agent}`, copies });
  plan.workspaces.push({ agent, folder, copiedFrom: fs.existsSync(from) ? from : undefined });
}

/** A project of the person's own stays where it is. One that is part of the source is copied. Returns `workspace`. */
export function placeWorkspace(plan: Plan, agent: string, path: string): string | undefined {
  if (!fs.existsSync(path)) {
    plan.leave(`The workspace of ${agent}`, `${path} does not exist, so the agent starts in an empty one.`);
    return undefined;
  }
  const folder = fs.realpathSync(path);
  if (isWithin(plan.folder, folder) || isWithin(folder, plan.folder)) {
    copyWorkspace(plan, agent, folder);
    return undefined;
  }
  plan.workspaces.push({ agent, folder });
  return folder;
}

/** A file appears whole or not at all, since the next run would keep half of one. */
export function writeCopy(copy: FileCopy, isCopied: (source: string) => boolean): void {
  fs.mkdirSync(dirname(copy.to), { recursive: true });
  if ("from" in copy && fs.lstatSync(copy.from).isSymbolicLink()) {
    const written = fs.readlinkSync(copy.from);
    const target = resolve(dirname(copy.from), written);
    fs.symlinkSync(isCopied(target) ? written : target, copy.to);
    return;
  }
  const draft = `${copy.to}.${process.pid}.tmp`;
  try {
    if ("text" in copy) fs.writeFileSync(draft, copy.text);
    else fs.copyFileSync(copy.from, draft, fs.constants.COPYFILE_FICLONE);
    fs.linkSync(draft, copy.to);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
