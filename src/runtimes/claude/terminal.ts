// Claude Code's saved conversations: a file of JSON lines for each, in a folder for each workspace.
import { randomUUID } from "node:crypto";
import { createReadStream, existsSync, realpathSync } from "node:fs";
import { readdir, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { linesOf } from "../../core/lines.ts";
import type { HistoryEntry, Launch, SavedConversation, Terminal } from "../../core/runtime.ts";
import { accountEnvironment } from "./launch.ts";

/** The gateway's own conversations lie between the terminal's. */
const MAX_FILES_OPENED = 300;
/** It shortens a longer folder name, and adds a hash of its own. */
const MAX_FOLDER_CHARS = 200;
const WRITTEN_BY_THE_CLI = /^(<(command-|local-command-|task-notification|system-reminder)|\[Request interrupted)/;

interface Line {
  type?: string;
  uuid?: string;
  parentUuid?: string | null;
  attachment?: { type: string };
  sessionId?: string;
  entrypoint?: string;
  isMeta?: boolean;
  isSidechain?: boolean;
  isCompactSummary?: boolean;
  message?: { model?: string; content?: string | { type: string; text?: string }[] };
}

async function folderOf({ env, workspace }: Launch): Promise<string> {
  const projects = join(env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), ".claude"), "projects");
  const name = realpathSync(workspace).replace(/[^a-z\d]/gi, "-");
  if (name.length <= MAX_FOLDER_CHARS || !existsSync(projects)) return join(projects, name);
  const shortened = (await readdir(projects)).find((each) => each.startsWith(name.slice(0, MAX_FOLDER_CHARS)));
  return join(projects, shortened ?? name);
}

const fileOf = async (launch: Launch, token: string) => join(await folderOf(launch), `${basename(token)}.jsonl`);

function parse(text: string): Line[] {
  try {
    return [JSON.parse(text) ?? {}];
  } catch {
    // A terminal is still writing it.
    return [];
  }
}

async function* entriesOf(file: string): AsyncGenerator<Line> {
  const input = createReadStream(file);
  try {
    for await (const text of linesOf(input)) yield* parse(text);
  } finally {
    input.destroy();
  }
}

function said({ type, message, isMeta, isSidechain, isCompactSummary }: Line): HistoryEntry | undefined {
  if (type !== "user" && type !== "assistant") return undefined;
  if (isMeta || isSidechain || isCompactSummary || message?.model === "<synthetic>") return undefined;
  const content = message?.content ?? [];
  const texts = typeof content === "string" ? [content] : content.flatMap((block) => block.text ?? []);
  const text = texts.filter((each) => !WRITTEN_BY_THE_CLI.test(each)).join("\n\n");
  return text.trim() ? { role: type, text } : undefined;
}

/** The first message, if a person typed it in a terminal. */
async function openingOf(file: string): Promise<string | undefined> {
  for await (const line of entriesOf(file)) {
    if (line.entrypoint?.startsWith("sdk")) return undefined;
    const entry = said(line);
    if (entry) return entry.text;
  }
  return undefined;
}

export const terminal: Terminal = {
  command: (launch, token) => ({
    command: launch.command ?? "claude",
    args: [...launch.args, `--resume=${token}`, ...(launch.model ? [`--model=${launch.model}`] : [])],
    env: accountEnvironment(launch),
  }),

  async list(launch, limit) {
    const folder = await folderOf(launch);
    const names = existsSync(folder) ? (await readdir(folder)).filter((name) => name.endsWith(".jsonl")) : [];
    const dated = names.map(async (name) => ({ name, updatedAtMs: (await stat(join(folder, name))).mtimeMs }));
    const newest = (await Promise.all(dated)).sort((a, b) => b.updatedAtMs - a.updatedAtMs);
    const found: SavedConversation[] = [];
    for (const { name, updatedAtMs } of newest.slice(0, MAX_FILES_OPENED)) {
      const title = await openingOf(join(folder, name));
      if (title && found.push({ token: basename(name, ".jsonl"), title, updatedAtMs }) === limit) break;
    }
    return found;
  },

  async read(launch, token) {
    const entries: HistoryEntry[] = [];
    for await (const line of entriesOf(await fileOf(launch, token))) {
      const entry = said(line);
      if (entry) entries.push(entry);
    }
    return entries;
  },

  // Its own --fork-session would copy only at the next turn, by when the terminal may have gone on.
  async fork(launch, token) {
    const sessionId = randomUUID();
    async function* copy(file: string) {
      // Without the terminal's frozen system prompt, which would keep out the agent's own.
      const parentOfDropped = new Map<Line["parentUuid"], Line["parentUuid"]>();
      for await (const line of entriesOf(file)) {
        const parentUuid = parentOfDropped.has(line.parentUuid)
          ? parentOfDropped.get(line.parentUuid)
          : line.parentUuid;
        if (line.attachment?.type === "prompt_snapshot") parentOfDropped.set(line.uuid, parentUuid);
        if (line.attachment?.type === "prompt_snapshot" || line.type === "last-prompt") continue;
        const changes = {
          parentUuid,
          sessionId: line.sessionId && sessionId,
          entrypoint: line.entrypoint && "sdk-cli",
        };
        yield `${JSON.stringify({ ...line, ...changes })}\n`;
      }
    }
    await writeFile(await fileOf(launch, sessionId), copy(await fileOf(launch, token)), { mode: 0o600, flag: "wx" });
    return sessionId;
  },
};
