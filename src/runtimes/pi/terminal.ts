// Pi's saved sessions: a file of JSON lines for each, in a folder for each workspace.
import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { HistoryEntry, Launch, Terminal } from "../../core/runtime.ts";
import { PI } from "../clis.ts";
import { commandFor, homeOf, writePrivate } from "../driver/launch.ts";
import { type Content, entryOf, historyOf, listSaved, recordsOf, savedFiles, textsIn } from "../driver/saved.ts";
import { absolutePath } from "../driver/tool-calls.ts";
import { modelArgs, OWN_ID_PREFIX, providersOf } from "./launch.ts";

/** Only an extension can add a provider. The key stays in the environment. */
const PROVIDER_EXTENSION = `export default (pi) => {
  for (const entry of Object.entries(JSON.parse(process.env.TRUNKLINE_PROVIDERS))) pi.registerProvider(...entry);
};`;

interface Line {
  /** The first line's is `session`, and it has the session's id and folder. */
  type: string;
  id: string;
  cwd?: string;
  message?: { role: string; content?: Content };
}

function folderOf(launch: Launch): string {
  const { PI_CODING_AGENT_SESSION_DIR: chosen, PI_CODING_AGENT_DIR: agentFolder } = launch.env;
  const name = `-${realpathSync(launch.workspace).replace(/[/\\:]/g, "-")}--`;
  return absolutePath(chosen ?? join(agentFolder ?? join(homeOf(launch), ".pi/agent"), "sessions", name), launch);
}

async function fileOf(launch: Launch, id: string): Promise<string> {
  const file = (await savedFiles(folderOf(launch))).find((path) => path.endsWith(`_${id}.jsonl`));
  if (!file) throw new Error(`Pi has saved no session ${id}`);
  return file;
}

function said({ message }: Line): HistoryEntry | undefined {
  const role = message?.role;
  return role === "user" || role === "assistant" ? entryOf(role, textsIn(message?.content)) : undefined;
}

async function identify(file: string, workspace: string) {
  let header: Line | undefined;
  for await (const line of recordsOf<Line>(file)) {
    header ??= line;
    if (header.cwd !== workspace || header.id.startsWith(OWN_ID_PREFIX)) return undefined;
    const title = said(line)?.text;
    if (title) return { token: header.id, title };
  }
  return undefined;
}

export function createTerminal(scratchFolder: string): Terminal {
  return {
    command(launch, token) {
      const args = ["--session-id", token, ...modelArgs(launch)];
      if (!launch.provider) return commandFor(PI, launch, { args });
      args.push("--extension", writePrivate(join(scratchFolder, "pi-provider.mjs"), PROVIDER_EXTENSION));
      return commandFor(PI, launch, { args, env: { TRUNKLINE_PROVIDERS: JSON.stringify(providersOf(launch)) } });
    },
    list: (launch, limit) =>
      listSaved(folderOf(launch), limit, (file) => identify(file, realpathSync(launch.workspace))),
    read: async (launch, token) => historyOf(await fileOf(launch, token), said),

    // Its own --fork would copy only at the next turn, by when the terminal may have gone on.
    async fork(launch, token) {
      const id = OWN_ID_PREFIX + randomUUID();
      const original = await fileOf(launch, token);
      async function* copy() {
        for await (const line of recordsOf<Line>(original)) {
          yield `${JSON.stringify(line.type === "session" ? { ...line, id } : line)}\n`;
        }
      }
      await writeFile(original.replace(`_${token}.jsonl`, `_${id}.jsonl`), copy(), { mode: 0o600, flag: "wx" });
      return id;
    },
  };
}
