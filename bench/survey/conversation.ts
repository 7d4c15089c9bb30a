// Slash commands, over HTTP and in a chat, and the tools that agents call.
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../subjects/http.ts";
import { type Probe, SEARCHES } from "./probe.ts";

const COMMANDS = [
  ...["/help", "/status", "/cancel", "/sessions", "/usage", "/context", "/skills", "/permissions", "/mesh", "/pair"],
  ...["/agent list", "/runtime list", "/model current", "/mode yolo", "/timeout 600", "/verbose tools"],
  ...["/schedule list", "/bg list", "/diff", "!echo hello", "/compact", "/new"],
  ...SEARCHES.map((words) => `/search ${words}`),
];

const TOOL_CALLS: [string, object][] = [
  ...SEARCHES.map((words): [string, object] => ["search_history", { words }]),
  ...SEARCHES.map((words): [string, object] => ["recall", { words }]),
  ["board", { list: "tasks" }],
  ["send_message", { text: "Hello", to: "owner" }],
  ["remember", { text: "The survey ran." }],
];

async function execute(url: string, sessionId: string, query: string): Promise<string> {
  return JSON.parse(await call(`${url}/api/v1/sessions/${sessionId}/execute`, { query })).response;
}

export function commandProbes(url: string, sessionId: string): Probe[] {
  return COMMANDS.map((command) => ({ name: command, run: () => execute(url, sessionId, command) }));
}

/** Each is a whole turn: a call to the model, the tool, and a second call. */
export function toolProbes(url: string, sessionId: string): Probe[] {
  return TOOL_CALLS.map(([tool, input]) => ({
    name: `${tool} ${JSON.stringify(input)}`,
    async run() {
      const reply = await execute(url, sessionId, `CALL[[${tool} ${JSON.stringify(input)}]]`);
      if (!reply.startsWith("TOOL SAID")) throw new Error(`${tool} was not called: ${reply}`);
    },
  }));
}

interface FakeChat {
  say(text: string): void;
  texts(): string[];
}

/** From the message to the first of the reply. */
export function chatProbes(chat: FakeChat): Probe[] {
  return ["SAY[[hello]]", ...COMMANDS].map((text) => ({
    name: text,
    async run() {
      const countBefore = chat.texts().length;
      const patience = AbortSignal.timeout(30_000);
      chat.say(text);
      while (chat.texts().length === countBefore) await sleep(1, undefined, { signal: patience });
    },
  }));
}
