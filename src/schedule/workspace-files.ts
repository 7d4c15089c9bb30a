// Reads the jobs and hooks that a workspace declares in heartbeat.md and AGENTS.md.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../access/policy/paths.ts";
import type { Agent, Config } from "../config/config.ts";
import { fileStamp } from "../core/files.ts";
import { readPinnedText } from "../core/pinned.ts";

const MAX_FILE_BYTES = 1_000_000;
const FIELD = /^\s*(?:[-*]\s+)?\**(cron|schedule|interval|timezone|active(?: hours)?|instruction)\**\s*:\**\s*(.*)$/i;

export interface Declaration {
  kind: "heartbeat" | "cron" | "hook";
  name: string;
  /** By the lower-case first word of the field's name. */
  fields: Partial<Record<string, string>>;
}

interface Section {
  level: number;
  name: string;
  lines: string[];
}

/** Examples in code fences and comments declare nothing. A fence inside an instruction stays part of it. */
function sectionsOf(text: string): Section[] {
  const sections: Section[] = [];
  let fence: string | undefined;
  for (const line of text.replace(/<!--.*?(-->|$)/gs, "").split(/\r\n?|\n/)) {
    const marker = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    const [, hashes, name] = (fence ? undefined : /^ {0,3}(#{1,6})\s+(.*\S)/.exec(line)) ?? [];
    if (marker && (!fence || marker.startsWith(fence))) fence = fence ? undefined : marker;
    if (hashes && name) sections.push({ level: hashes.length, name: name.replace(/\s#+$/, ""), lines: [] });
    else if (!fence || sections.at(-1)?.lines.some((earlier) => /instruction\W*:/i.test(earlier)))
      sections.at(-1)?.lines.push(line);
  }
  return sections;
}

function fieldsOf({ lines }: Section): Declaration["fields"] {
  const fields: Declaration["fields"] = {};
  let current: string | undefined;
  for (const line of lines) {
    const [, label, value = ""] = FIELD.exec(line) ?? [];
    const key = label?.toLowerCase().split(" ")[0];
    if (key && fields[key] === undefined) {
      current = key;
      fields[key] = value.trim();
    } else if (current === "instruction" && line.trim() && line.trim() !== "---") {
      fields.instruction = `${fields.instruction}\n${line.trimEnd()}`.trimStart();
    }
  }
  return fields;
}

export function parseDeclarations(fileName: string, text: string): Declaration[] {
  const isHeartbeat = fileName.toLowerCase() === "heartbeat.md";
  const declarations: Declaration[] = [];
  let within: { kind: Declaration["kind"]; level: number } | undefined;
  for (const section of sectionsOf(text)) {
    const { level, name } = section;
    if (within && level <= within.level) within = undefined;
    const kind = isHeartbeat ? "heartbeat" : within?.kind;
    const fields = fieldsOf(section);
    if (kind && Object.keys(fields).length > 0) declarations.push({ kind, name, fields });
    else if (/^cron ?jobs$/i.test(name)) within = { kind: "cron", level };
    else if (/^hooks$/i.test(name)) within = { kind: "hook", level };
  }
  return declarations;
}

/** Agents that share a workspace would run its jobs and hooks twice, so the first one has them. */
export function declaringAgents({ agents }: Config): Agent[] {
  return [...agents.values()].filter(
    (agent, index, all) => all.findIndex(({ workspace }) => workspace === agent.workspace) === index,
  );
}

/** Rereads a workspace only when its files have changed. */
export class WorkspaceFiles {
  readonly #cache = new Map<string, { folderStamp: string; names: string[]; stamp: string; found: Declaration[] }>();

  /** The same array for as long as nothing has changed. */
  read(workspace: string): Declaration[] {
    const cached = this.#cache.get(workspace);
    const folderStamp = fileStamp(workspace);
    const list = () =>
      folderStamp ? readdirSync(workspace).filter((name) => /^(heartbeat|agents)\.md$/i.test(name)) : [];
    const names = cached?.folderStamp === folderStamp ? cached.names : list();
    const stamp = names.map((name) => fileStamp(join(workspace, name))).join();
    const parse = (name: string) => {
      if (!existsSync(join(workspace, name))) return [];
      const real = realpathSync(join(workspace, name));
      const stats = statSync(real);
      // Through a link, an agent would be handed the instructions of another.
      const isOwn = isWithin(realpathSync(workspace), real);
      return isOwn && stats.isFile() && stats.size <= MAX_FILE_BYTES
        ? parseDeclarations(name, readPinnedText(real))
        : [];
    };
    const found = cached?.stamp === stamp ? cached.found : names.flatMap(parse);
    this.#cache.set(workspace, { folderStamp, names, stamp, found });
    return found;
  }
}
