import { isUtf8 } from "node:buffer";
import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { clip, plural } from "../../../core/text.ts";
import { readText, readTextBytes, saveText } from "./text-file.ts";
import { defineTool } from "./tool.ts";

const MAX_FILE_BYTES = 10_000_000;
const path = z.string().min(1);

function pageOf(text: string, firstLine: number, maxLines: number, maxChars: number): string {
  if (!text) return "(empty file)";
  const lines = text.replace(/\n$/, "").split("\n");
  if (firstLine > lines.length) throw new Error(`The file has only ${plural(lines.length, "line")}.`);

  const page: string[] = [];
  let room = maxChars;
  for (const line of lines.slice(firstLine - 1, firstLine - 1 + maxLines)) {
    if (line.length > room && page.length > 0) break;
    page.push(line.length > room ? `${clip(line, room)} [The rest of this line is left out]` : line);
    room -= line.length + 1;
  }
  const lastLine = firstLine + page.length - 1;
  if (lastLine < lines.length)
    page.push(`[Lines ${firstLine}-${lastLine} of ${lines.length}. Go on with offset ${lastLine + 1}.]`);
  return page.join("\n");
}

export const read = defineTool({
  name: "read",
  description: "Read a text file, or `limit` lines from line `offset`. Paths may be relative to the workspace.",
  input: { path, offset: z.number().min(0).optional(), limit: z.number().min(1).optional() },
  prepare({ path, offset = 1, limit = 2000 }, workspace) {
    const file = resolve(workspace, path);
    const firstLine = Math.max(Math.floor(offset), 1);
    return {
      action: { kind: "read", paths: [file] },
      run: async ({ maxChars }) => ({
        text: pageOf(await readText(file, MAX_FILE_BYTES), firstLine, limit, maxChars),
      }),
    };
  },
});

export const write = defineTool({
  name: "write",
  description: "Create or overwrite a file.",
  input: { path, content: z.string() },
  prepare({ path, content }, workspace) {
    const file = resolve(workspace, path);
    return {
      action: { kind: "write", paths: [file], preview: content },
      async run() {
        await mkdir(dirname(file), { recursive: true });
        await saveText(file, content);
        return { text: `Wrote ${path}.` };
      },
    };
  },
});

const withLf = (text: string) => text.replaceAll("\r\n", "\n");
const withCrlf = (text: string) => text.replace(/\r?\n/g, "\r\n");

/** The model sees plain line ends, so its text is tried with the file's own first. The rest stays byte for byte. */
function replaced(text: string, oldText: string, newText: string, all: boolean): string {
  const styles = text.includes("\r\n") ? [withCrlf, withLf] : [withLf];
  for (const styled of styles) {
    const pieces = text.split(styled(oldText));
    if (pieces.length > 2 && !all) {
      throw new Error(`old_text occurs ${pieces.length - 1} times. Add the text around it, or set replace_all.`);
    }
    if (pieces.length === 1) continue;
    if (text.length + (pieces.length - 1) * (newText.length - oldText.length) > MAX_FILE_BYTES) {
      throw new Error(`The file would grow past ${MAX_FILE_BYTES / 1e6} MB. Use the shell.`);
    }
    return pieces.join(styled(newText));
  }
  throw new Error("old_text is not in the file. Read the file and copy the text exactly.");
}

export const edit = defineTool({
  name: "edit",
  description: "Replace exact text in a file. It must occur once, unless `replace_all` is set.",
  input: { path, old_text: z.string().min(1), new_text: z.string(), replace_all: z.boolean().optional() },
  prepare({ path, old_text: oldText, new_text: newText, replace_all: all = false }, workspace) {
    const file = resolve(workspace, path);
    const diff = `${oldText.replace(/^/gm, "-")}\n${newText.replace(/^/gm, "+")}`;
    return {
      action: { kind: "write", paths: [file], preview: all ? `Everywhere in the file:\n${diff}` : diff },
      async run() {
        const bytes = await readTextBytes(file, MAX_FILE_BYTES);
        if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8, and an edit would damage it.`);
        // Unlike TextDecoder, this keeps a BOM.
        await saveText(file, replaced(bytes.toString(), oldText, newText, all));
        return { text: `Edited ${path}.` };
      },
    };
  },
});
