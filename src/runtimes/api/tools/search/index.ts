import { realpath } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { z } from "zod";
import { clip } from "../../../../core/text.ts";
import { readText } from "../text-file.ts";
import { defineTool, type ToolContext } from "../tool.ts";
import { globPattern } from "./glob.ts";
import { Matcher } from "./matcher.ts";
import { walk } from "./walk.ts";

const MAX_RESULTS = 200;
const MAX_LINE_CHARS = 300;
const MAX_FILE_BYTES = 2_000_000;
const FILES_AT_ONCE = 16;
const TIMEOUT_SECONDS = 15;

interface Query {
  path: string;
  glob?: string;
  pattern?: RegExp;
}

async function* results(query: Query, workspace: string, matcher: Matcher, signal: AbortSignal) {
  const start = await realpath(query.path);
  const names = query.glob ? [globPattern(query.glob, start), globPattern(query.glob, workspace)] : undefined;
  const shown = (file: string) => (file.startsWith(`${workspace}/`) ? relative(workspace, file) : file);

  for await (const found of walk(start, workspace, matcher)) {
    signal.throwIfAborted();
    const files = names ? (await matcher.matchLines(names, found.join("\n"))).map((hit) => hit.text) : found;
    if (query.pattern) {
      for await (const { file, content } of contentsOf(files, signal)) {
        const hits = await matcher.matchLines([query.pattern], content, MAX_RESULTS + 1);
        yield* hits.map(({ line, text }) => `${shown(file)}:${line + 1}: ${clip(text.trim(), MAX_LINE_CHARS)}`);
      }
    } else {
      yield* files.map(shown);
    }
  }
}

/** Passes over files that are binary, huge or unreadable. */
async function* contentsOf(files: string[], signal: AbortSignal) {
  const load = async (file: string) => ({
    file,
    content: await readText(file, MAX_FILE_BYTES).catch(() => ""),
  });
  for (let index = 0; index < files.length; index += FILES_AT_ONCE) {
    signal.throwIfAborted();
    const loaded = await Promise.all(files.slice(index, index + FILES_AT_ONCE).map(load));
    yield* loaded.filter(({ content }) => content);
  }
}

async function run(query: Query, { launch, signal, maxChars }: ToolContext): Promise<string> {
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const stopped = AbortSignal.any([signal, timeout]);
  const matcher = new Matcher(stopped);
  const lines: string[] = [];
  let room = maxChars;
  try {
    for await (const line of results(query, await realpath(launch.workspace), matcher, stopped)) {
      room -= line.length + 1;
      if (room < 0 || lines.length === MAX_RESULTS) {
        lines.push("[There is more. Narrow the search.]");
        break;
      }
      lines.push(line);
    }
  } catch (error) {
    if (!timeout.aborted) throw error;
    lines.push(`[Stopped after ${TIMEOUT_SECONDS} seconds. Narrow the search or simplify the pattern.]`);
  } finally {
    await matcher.close();
  }
  return lines.join("\n") || "Nothing found.";
}

export const search = defineTool({
  name: "search",
  description:
    "Find lines that match the regex `pattern` in files below `path`, or list the files if there is no pattern. `glob` filters file names. Skips secret, ignored, binary and huge files.",
  input: {
    pattern: z.string().optional(),
    glob: z.string().optional(),
    path: z.string().optional(),
    ignore_case: z.boolean().optional(),
  },
  prepare(input, workspace) {
    const path = resolve(workspace, input.path ?? ".");
    const pattern = input.pattern ? new RegExp(input.pattern, input.ignore_case ? "i" : "") : undefined;
    return {
      action: { kind: "search", paths: [path] },
      run: async (context) => ({
        text: await run({ path, glob: input.glob?.replace(/^\.\//, "/"), pattern }, context),
      }),
    };
  },
});
