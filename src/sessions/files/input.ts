// How stored files become part of a turn, from a chat or from HTTP alike.
import { readFile } from "node:fs/promises";
import { UserError } from "../../core/errors.ts";
import type { RunRequest } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { Origin, Turn, TurnFile } from "../../core/turn.ts";
import type { Attachment } from "../../workspaces/attachments.ts";
import type { Pipeline } from "../index.ts";

export const MAX_FILES_PER_TURN = 20;
/** The strictest provider's limits: 5 MB once in base64, 8,000 pixels a side, and 20 MB a request. */
const MAX_IMAGE_BYTES = 3_750_000;
const MAX_IMAGE_SIDE_PX = 8000;
const MAX_IMAGES_BYTES = 12_000_000;

export function requireFewFiles<File>(files: File[]): File[] {
  if (files.length <= MAX_FILES_PER_TURN) return files;
  throw new UserError("too_large", `A message can have at most ${MAX_FILES_PER_TURN} files.`);
}

/** Keeps a message's files only if `submit` takes it: nobody could delete those of a conversation that never began. */
export async function keepIfTaken(
  { attachments, sessions }: Pick<Pipeline, "attachments" | "sessions">,
  sessionId: string,
  saves: (() => Promise<Attachment>)[],
  submit: (files: Attachment[]) => Turn,
): Promise<Turn> {
  const files: Attachment[] = [];
  try {
    for (const save of requireFewFiles(saves)) files.push(await save());
    return submit(files);
  } catch (error) {
    for (const file of files) attachments.remove(file);
    // A conversation's folder stays even when empty, since its sandbox has it mounted.
    if (!sessions.get(sessionId) && !attachments.hasAny(sessionId)) attachments.removeAllOf(sessionId);
    throw error;
  }
}

/** A message with files is `plain`: neither a caption nor a transcript is ever a command or an approval. */
export function withFiles(text: string, origin: Origin, files: Attachment[]) {
  if (files.length === 0) return { text, origin, plain: false };
  requireFewFiles(files);
  const spoken = files.flatMap(({ transcript }) => (transcript ? `[Voice note] ${transcript}` : []));
  const words = [text, ...spoken].filter((part) => part.trim()).join("\n\n");
  return {
    text: words || `[Sent ${plural(files.length, "file")}]`,
    origin: { ...origin, files: files.map(({ sessionId: _session, transcript: _transcript, ...file }) => file) },
    plain: true,
  };
}

/** The pictures that a model will accept. The agent can still open the others as files. */
export async function imagesOf(files: TurnFile[] = []): Promise<RunRequest["images"]> {
  const images: RunRequest["images"] = [];
  let roomBytes = MAX_IMAGES_BYTES;
  for (const { imageType, longestSidePx, sizeBytes, path } of files) {
    const fits = sizeBytes <= Math.min(MAX_IMAGE_BYTES, roomBytes) && (longestSidePx ?? 0) <= MAX_IMAGE_SIDE_PX;
    if (!imageType || !fits) continue;
    roomBytes -= sizeBytes;
    images.push({ mediaType: imageType, base64: await readFile(path, "base64") });
  }
  return images;
}
