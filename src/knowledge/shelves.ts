// A shelf is a folder of notes. Where a note lies decides who can read it; its front matter can only narrow that.
import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import type { Config } from "../config/config.ts";
import { namesIn, spellingIn } from "../core/folders.ts";
import { type Fields, listField, parseMarkdown, textField } from "../core/front-matter.ts";
import { isSecretPath } from "../core/secret-files.ts";
import { oneLine } from "../core/text.ts";
import { versionOf } from "./documents.ts";
import { EVERYONE, folderOf, scopeOfFolder } from "./layout.ts";
import { labelsFor, type Note, type NoteKind, noteId } from "./note-index.ts";

export const ACCESS_LEVELS = ["private", "shared", "public"] as const;
export type Access = (typeof ACCESS_LEVELS)[number];
export const WIKI_INDEX = "WIKI.md";
const MAX_DEPTH = 8;

export interface Shelf {
  kind: NoteKind;
  scope: string;
  root: string;
  /** For a workspace's `memory/`: the agents that work there. */
  agents?: string[];
}

export const agentAudience = (agent: string) => `agent:${agent.toLowerCase()}`;

export function shelfOf(knowledgeFolder: string, kind: NoteKind, scope: string): Shelf {
  return { kind, scope, root: join(folderOf(knowledgeFolder, scope), kind) };
}

export function memoryShelves(config: Config): Shelf[] {
  const shelves = new Map<string, Shelf>();
  for (const { id, workspace } of config.agents.values()) {
    const root = join(workspace, spellingIn(workspace, "memory") ?? "memory");
    if (!lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) continue;
    shelves.set(root, { kind: "memory", scope: EVERYONE, root, agents: [...(shelves.get(root)?.agents ?? []), id] });
  }
  return [...shelves.values()];
}

export function allShelves(knowledgeFolder: string, config: Config): Shelf[] {
  const scopes = namesIn(knowledgeFolder).flatMap((name) => scopeOfFolder(name) ?? []);
  const kinds = ["wiki", "brain"] as const;
  const own = scopes.flatMap((scope) => kinds.map((kind) => shelfOf(knowledgeFolder, kind, scope)));
  return [...own, ...memoryShelves(config)];
}

/** The Markdown files below a folder. Links to folders are not followed. */
export function* filesBelow(root: string, folder = "", depth = 0): Generator<string> {
  for (const name of namesIn(join(root, folder))) {
    const file = join(folder, name);
    if (name.startsWith(".") || isSecretPath(name) || file === WIKI_INDEX) continue;
    if (/\.md$/i.test(name)) yield file;
    else if (depth < MAX_DEPTH && lstatSync(join(root, file), { throwIfNoEntry: false })?.isDirectory()) {
      yield* filesBelow(root, file, depth + 1);
    }
  }
}

/** Empty for a link or anything else that is no plain file. It covers the shelf's agents, since they are its readers. */
export function stampOf({ root, agents = [] }: Shelf, file: string): string {
  const stats = lstatSync(join(root, file), { throwIfNoEntry: false });
  return stats?.isFile() ? [stats.mtimeMs, stats.ctimeMs, stats.ino, stats.size, ...agents].join(":") : "";
}

export function accessOf({ scope, fields }: { scope: string; fields: Fields }): Access {
  const stated = textField(fields, "access").toLowerCase() || "public";
  return (scope === EVERYONE && ACCESS_LEVELS.find((level) => level === stated)) || "private";
}

function audiencesOf({ scope, agents }: Shelf, fields: Fields): string[] {
  if (agents) return agents.map(agentAudience);
  if (scope !== EVERYONE) return [scope];
  const access = accessOf({ scope, fields });
  if (access === "shared") return listField(fields, "agents").map(agentAudience);
  return access === "public" ? [EVERYONE] : [];
}

export function toNote(shelf: Shelf, file: string, stamp: string, text: string): Note {
  const { kind, scope, root } = shelf;
  const parsed = parseMarkdown(text);
  // What cannot be read may have said "private".
  const fields = parsed.isBroken ? { access: "private" } : parsed.fields;
  const facets = [...listField(fields, "tags"), textField(fields, "category")].filter(Boolean);
  const heading = /^#+ +(.+)/.exec(parsed.body)?.[1];
  const fallback = kind === "brain" ? "" : basename(file).slice(0, -".md".length);
  return {
    id: noteId(root, file),
    kind,
    scope,
    root,
    file,
    stamp,
    version: versionOf(text),
    updatedAtMs: Math.floor(Number.parseFloat(stamp)),
    labels: labelsFor(kind, audiencesOf(shelf, fields), facets),
    title: oneLine(textField(fields, "title") || heading || fallback),
    keywords: facets.join(" "),
    fields,
    body: parsed.body,
  };
}
