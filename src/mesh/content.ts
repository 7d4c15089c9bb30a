// A2A's parts, to and from text and stored files.
import { readFile } from "node:fs/promises";
import { Part } from "@a2a-js/sdk";
import { getMimeType } from "hono/utils/mime";
import { UserError } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import type { TurnFile } from "../core/turn.ts";
import { requireFewFiles } from "../sessions/files/input.ts";
import type { Attachment, Attachments, Keeper } from "../workspaces/attachments.ts";

export interface FileParts {
  attachments: Attachments;
  /** Must refuse private addresses: the URL is a peer's choice. */
  download(url: string): Promise<Buffer>;
}

export function textPart(text: string): Part {
  return Part.fromJSON({ text });
}

export async function filePart({ name, path, imageType }: TurnFile): Promise<Part> {
  const mediaType = imageType ?? getMimeType(name)?.split(";")[0] ?? "application/octet-stream";
  return { content: { $case: "raw", value: await readFile(path) }, filename: name, mediaType, metadata: undefined };
}

/** Structured data is read as its JSON. */
export function textOf(parts: Part[] = [], separator = "\n\n"): string {
  const pieces = parts.flatMap(({ content }) => {
    if (content?.$case === "data") return JSON.stringify(content.value);
    return content?.$case === "text" ? content.value : [];
  });
  return pieces.join(separator);
}

export function filesAmong(parts: Part[]): Part[] {
  return requireFewFiles(parts.filter(({ content }) => content?.$case === "raw" || content?.$case === "url"));
}

export async function saveFile(
  { attachments, download }: FileParts,
  keeper: Keeper,
  { content, filename }: Part,
): Promise<Attachment> {
  if (content?.$case === "raw") return attachments.save(keeper, filename, [content.value]);
  const url = String(content?.value);
  const bytes = await download(url).catch((cause) => {
    const why = cause instanceof UserError ? cause.message : "It could not be reached.";
    throw new UserError("invalid", `The file at ${clip(url, 200)} was not fetched. ${why}`, { cause });
  });
  return attachments.save(keeper, filename || new URL(url).pathname, [bytes]);
}
