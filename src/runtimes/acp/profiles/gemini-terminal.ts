// Gemini's saved sessions, which its ACP does not list: a file of JSON lines for each, in a folder for each workspace.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { readTextFile } from "../../../core/files.ts";
import type { HistoryEntry, Launch, Terminal } from "../../../core/runtime.ts";
import { GEMINI } from "../../clis.ts";
import { commandFor, homeOf } from "../../driver/launch.ts";
import { type Content, entryOf, listSaved, recordsOf, savedFiles, textsIn } from "../../driver/saved.ts";

const WRITTEN_BY_THE_CLI = /^<(session|hook)_context>/;
/** The opening context of the gateway's own sessions names the folder that holds its prompt. */
const OUR_PROMPT_FOLDER = /\/prompt-[\da-f]{16}-GEMINI\.md/;

interface Line {
  /** In the first line only. */
  sessionId?: string;
  id?: string;
  type?: string;
  content?: Content;
  /** What was typed, where `content` has files inlined. */
  displayContent?: Content;
}

function folderOf(launch: Launch): string {
  const root = join(launch.env.GEMINI_CLI_HOME ?? homeOf(launch), ".gemini");
  const { projects = {} } = JSON.parse(readTextFile(join(root, "projects.json")) ?? "{}");
  return join(root, "tmp", projects[launch.workspace] ?? projects[realpathSync(launch.workspace)] ?? "", "chats");
}

function said({ type, content, displayContent }: Line): HistoryEntry | undefined {
  if (type !== "user" && type !== "gemini") return undefined;
  const texts = textsIn(displayContent ?? content).filter((text) => !WRITTEN_BY_THE_CLI.test(text));
  return entryOf(type === "user" ? "user" : "assistant", texts);
}

async function identify(file: string) {
  let token: string | undefined;
  for await (const line of recordsOf<Line>(file)) {
    token ??= line.sessionId;
    if (OUR_PROMPT_FOLDER.test(textsIn(line.content).join())) return undefined;
    const title = said(line)?.text;
    if (token && title) return { token, title };
  }
  return undefined;
}

export const terminal: Terminal = {
  command(launch, token) {
    const model = launch.model ? [`--model=${launch.model}`] : [];
    return commandFor(GEMINI, launch, { args: [`--resume=${token}`, ...model] });
  },

  list: async (launch, limit) => listSaved(folderOf(launch), limit, identify),

  async read(launch, token) {
    const files = (await savedFiles(folderOf(launch))).filter((file) => file.endsWith(`-${token.slice(0, 8)}.jsonl`));
    if (files.length === 0) throw new Error(`Gemini has saved no session ${token}`);
    // A message is written again each time that it changes.
    const byId = new Map<string | undefined, HistoryEntry>();
    for (const file of files.sort()) {
      for await (const line of recordsOf<Line>(file)) {
        const entry = said(line);
        if (entry) byId.set(line.id, entry);
      }
    }
    return [...byId.values()];
  },
};
