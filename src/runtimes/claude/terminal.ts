// Claude Code's saved conversations: a file of JSON lines for each, in a folder for each workspace.
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { HistoryEntry, Launch, Terminal } from "../../core/runtime.ts";
import { CLAUDE } from "../clis.ts";
import { commandFor, homeOf } from "../driver/launch.ts";
import { type Content, entryOf, historyOf, listSaved, recordsOf, textsIn } from "../driver/saved.ts";
import { conversationStart } from "./launch.ts";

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
  message?: { model?: string; content?: Content };
}

async function folderOf(launch: Launch): Promise<string> {
  const projects = join(launch.env.CLAUDE_CONFIG_DIR ?? join(homeOf(launch), ".claude"), "projects");
  const name = realpathSync(launch.workspace).replace(/[^a-z\d]/gi, "-");
  if (name.length <= MAX_FOLDER_CHARS || !existsSync(projects)) return join(projects, name);
  const shortened = (await readdir(projects)).find((each) => each.startsWith(name.slice(0, MAX_FOLDER_CHARS)));
  return join(projects, shortened ?? name);
}

const fileOf = async (launch: Launch, token: string) => join(await folderOf(launch), `${basename(token)}.jsonl`);

function said({ type, message, isMeta, isSidechain, isCompactSummary }: Line): HistoryEntry | undefined {
  if (type !== "user" && type !== "assistant") return undefined;
  if (isMeta || isSidechain || isCompactSummary || message?.model === "<synthetic>") return undefined;
  const texts = textsIn(message?.content).filter((text) => !WRITTEN_BY_THE_CLI.test(text));
  return entryOf(type, texts);
}

/** By its first message, if a person typed that in a terminal. */
async function identify(file: string) {
  for await (const line of recordsOf<Line>(file)) {
    if (line.entrypoint?.startsWith("sdk")) return undefined;
    const title = said(line)?.text;
    if (title) return { token: basename(file, ".jsonl"), title };
  }
  return undefined;
}

export const terminal: Terminal = {
  command: (launch, token) => commandFor(CLAUDE, launch, conversationStart(launch, token)),
  list: async (launch, limit) => listSaved(await folderOf(launch), limit, identify),
  read: async (launch, token) => historyOf(await fileOf(launch, token), said),

  // Its own --fork-session would copy only at the next turn, by when the terminal may have gone on.
  async fork(launch, token) {
    const sessionId = randomUUID();
    async function* copy(file: string) {
      // Without the terminal's frozen system prompt, which would keep out the agent's own.
      const parentOfDropped = new Map<Line["parentUuid"], Line["parentUuid"]>();
      for await (const line of recordsOf<Line>(file)) {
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
