import { setTimeout as sleep } from "node:timers/promises";
import type { Conversation, Line, OfferedTool, Reply } from "./wire.ts";

export type Move = { type: "reply"; reply: Reply } | { type: "fail"; status: number } | { type: "hang" };

interface Directive {
  verb: string;
  argument: string;
  /** Whether `THEN` ties it to the directive before. */
  chained: boolean;
  /** The message from this directive on. */
  rest: string;
}

const DIRECTIVE = /(\bTHEN\s+)?(?<![A-Z])(SAY|RUN|CALL|RECALL|SLOW|HANG|FAIL)\[\[(.*?)\]\]/gs;
const SHELL_NAMES = ["bash", "shell", "exec", "exec_command", "shell_command", "run_shell_command"];

function directivesIn(text: string): Directive[] {
  return Array.from(text.matchAll(DIRECTIVE), (match) => ({
    verb: match[2] ?? "",
    argument: match[3] ?? "",
    chained: match[1] !== undefined,
    rest: text.slice(match.index),
  }));
}

/**
 * The directives in force, and the tool results that they have had so far. A turn that failed or was
 * cancelled stays in the history unanswered, so the newest message with directives is the one that counts.
 */
function currentTask(lines: Line[]): { directives: Directive[]; results: string[] } {
  const instructs = (line: Line) => line.from === "user" && line.text.search(DIRECTIVE) !== -1;
  const unanswered = lines.slice(lines.findLastIndex((line) => line.from === "model") + 1);
  if (!unanswered.some((line) => line.from === "tool" || instructs(line))) {
    return { directives: [], results: [] };
  }
  const start = lines.findLastIndex(instructs);
  const results = lines.slice(start + 1).filter((line) => line.from === "tool");
  return { directives: directivesIn(lines[start]?.text ?? ""), results: results.map((line) => line.text) };
}

/** The last `RUN` or `CALL`, after those that `THEN` ties it to. Earlier ones may be quoted history. */
function plannedCalls(directives: Directive[]): Directive[] {
  const calls = directives.filter(({ verb }) => verb === "RUN" || verb === "CALL");
  const first = calls.findLastIndex((call) => !call.chained);
  return calls.slice(Math.max(first, 0));
}

/** Undefined when no shell is on offer, as in a CLI's side request for a title. */
function shellCall(command: string, tools: OfferedTool[]): Reply | undefined {
  const shell = tools.find((tool) => SHELL_NAMES.includes(tool.name.toLowerCase()));
  if (!shell) return undefined;
  const fields = shell.schema?.properties ?? {};
  const field = fields.cmd ? "cmd" : "command";
  const input = {
    [field]: fields[field]?.type === "array" ? ["bash", "-lc", command] : command,
    ...(shell.schema?.required?.includes("description") && { description: "A scripted command" }),
  };
  return { call: { name: shell.name, input }, pieces: [] };
}

function namedCall(argument: string, tools: OfferedTool[]): Reply {
  const [wanted = ""] = argument.split(/\s/, 1);
  const tool = tools.find(({ name }) => name === wanted) ?? tools.find(({ name }) => name.endsWith(wanted));
  if (!tool) return { pieces: [`NO TOOL ${wanted}`] };
  const input: unknown = JSON.parse(argument.slice(wanted.length).trim() || "{}");
  return { call: { name: tool.name, input }, pieces: [] };
}

async function* wordByWord(text: string, pauseMs: number, isGone: () => boolean): AsyncIterable<string> {
  for (const word of text.split(/(?<=\s)(?=\S)/)) {
    await sleep(pauseMs);
    if (isGone()) return;
    yield word;
  }
}

/** Decides the model's next move from the directives in a conversation. */
export class Script {
  readonly #failuresByMessage = new Map<string, number>();

  next({ lines, tools }: Conversation, rawRequest: string, isGone: () => boolean): Move {
    const { directives, results } = currentTask(lines);
    const find = (verb: string) => directives.findLast((directive) => directive.verb === verb);
    const say = (text: string): Move => {
      const pauseMs = Number(find("SLOW")?.argument ?? 0);
      return { type: "reply", reply: { pieces: pauseMs ? wordByWord(text, pauseMs, isGone) : [text] } };
    };

    if (results.length === 0) {
      if (find("HANG")) return { type: "hang" };
      const status = this.#failureStatus(find("FAIL"));
      if (status) return { type: "fail", status };
    }

    const call = plannedCalls(directives)[results.length];
    const reply = call && (call.verb === "RUN" ? shellCall : namedCall)(call.argument, tools);
    if (reply) return { type: "reply", reply };
    if (results.length > 0) return say(`TOOL SAID: ${results.join("\n")}`);

    const word = find("RECALL")?.argument;
    if (!word) return say(find("SAY")?.argument ?? "ok");
    return say(rawRequest.replace(/RECALL\[\[.*?\]\]/gs, "").includes(word) ? "REMEMBERED" : "FORGOTTEN");
  }

  #failureStatus(fail: Directive | undefined): number | undefined {
    if (!fail) return undefined;
    const [status, times] = fail.argument.trim().split(/\s+/).map(Number);
    if (times === undefined) return status;
    const failures = this.#failuresByMessage.get(fail.rest) ?? 0;
    if (failures >= times) {
      this.#failuresByMessage.delete(fail.rest);
      return undefined;
    }
    this.#failuresByMessage.set(fail.rest, failures + 1);
    return status;
  }
}
