import { unlessAborted } from "../../core/async.ts";
import type { Channel, RemoteFile } from "../../core/channel.ts";
import { publicMessage, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { escapeMarkdown, inlineCode } from "../../core/markdown.ts";
import { clip, oneLine } from "../../core/text.ts";
import { isStoreError } from "../../store/store.ts";
import { type Attachment, type Attachments, type Keeper, requireSize } from "../../workspaces/attachments.ts";
import { MAX_FILES_PER_TURN } from "../files/input.ts";
import type { Transcriber } from "../files/transcriber.ts";

const DOWNLOAD_TIMEOUT_MS = 5 * 60_000;

export interface DownloadParts {
  attachments: Attachments;
  transcriber: Transcriber;
  log: Logger;
}

interface Downloads {
  files: Attachment[];
  /** For the chat, in Markdown: each transcript, and each failure. */
  notices: string[];
  /** The names of the files that could not be had. */
  missing: string[];
}

/** Whisper endpoints tell a format by the name's ending, and platforms give voice notes no name. */
function nameOf({ name, kind, mediaType }: RemoteFile): string {
  const subtype = /\/(?:x-)?(\w+)/.exec(mediaType ?? "")?.[1] ?? (kind === "voice" ? "ogg" : "bin");
  return name ?? `${kind}.${mediaType === "audio/mpeg" ? "mp3" : subtype}`;
}

/** The sender's later messages wait for this, so a stalled download must end. */
async function* contentOf(open: () => Promise<ReadableStream<Uint8Array>>): AsyncGenerator<Uint8Array> {
  const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  const stream = await unlessAborted(open(), signal);
  try {
    if (!stream) throw signal.reason;
    yield* stream.pipeThrough(new TransformStream(), { signal });
  } catch {
    const why = signal.aborted ? "took more than five minutes" : "broke off";
    throw new UserError("unavailable", `The download ${why}. Send the file again.`);
  }
}

async function download(parts: DownloadParts, channel: Channel | undefined, keeper: Keeper, remote: RemoteFile) {
  const { attachments, transcriber } = parts;
  const open = channel?.download?.bind(channel, remote);
  if (!open) throw new UserError("unavailable", "This channel cannot fetch files.");
  requireSize(remote.sizeBytes ?? 0);
  if (remote.kind === "voice") transcriber.requireSetUp();
  const file = await attachments.save(keeper, nameOf(remote), contentOf(open));
  return remote.kind === "voice" ? transcriber.transcribe(file) : file;
}

/** Fetches a message's files in order. One that fails does not hold back the others. */
export async function downloadAll(
  parts: DownloadParts,
  channel: Channel | undefined,
  keeper: Keeper,
  remotes: RemoteFile[],
): Promise<Downloads> {
  const result: Downloads = { files: [], notices: [], missing: [] };
  for (const remote of remotes.slice(0, MAX_FILES_PER_TURN)) {
    try {
      const file = await download(parts, channel, keeper, remote);
      result.files.push(file);
      if (file.transcript) result.notices.push(`🎤 ${escapeMarkdown(oneLine(file.transcript))}`);
    } catch (error) {
      if (isStoreError(error)) throw error;
      if (!(error instanceof UserError)) parts.log.warn({ err: error }, "A file could not be fetched");
      const name = clip(oneLine(nameOf(remote)), 120);
      result.missing.push(name);
      result.notices.push(`${inlineCode(name)} could not be read. ${escapeMarkdown(publicMessage(error))}`);
    }
  }
  if (remotes.length > MAX_FILES_PER_TURN) result.notices.push(`Only the first ${MAX_FILES_PER_TURN} files were read.`);
  return result;
}
