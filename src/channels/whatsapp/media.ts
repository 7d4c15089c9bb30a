import { Readable } from "node:stream";
import type { proto } from "baileys";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import type { Baileys } from "./library.ts";

const MEDIA_TYPES = ["image", "video", "audio", "document"] as const;

/** The sender chooses a message's `url`, so only the path is kept: it is fetched from WhatsApp's own host. */
export function filesOf(content: proto.IMessage): RemoteFile[] | undefined {
  const type = MEDIA_TYPES.find((one) => content[`${one}Message`]);
  const media = type && content[`${type}Message`];
  if (!media) return undefined;
  const mediaType = media.mimetype?.split(";")[0];
  const key = Buffer.from(media.mediaKey ?? []).toString("base64");
  const kind = /^image\/(png|jpeg|webp|gif)$/.test(mediaType ?? "") ? "image" : type;
  return [
    {
      ref: `${type} ${key} ${media.directPath ?? ""}`,
      kind: content.audioMessage?.ptt ? "voice" : kind,
      name: content.documentMessage?.fileName ?? undefined,
      mediaType,
      sizeBytes: Number(media.fileLength) || undefined,
    },
  ];
}

export async function downloadFile(library: Baileys, { ref }: RemoteFile): Promise<ReadableStream<Uint8Array>> {
  const [name, key = "", directPath] = ref.split(" ");
  const type = MEDIA_TYPES.find((one) => one === name);
  // Without the slash, the path would become part of the host's name.
  if (!type || !directPath?.startsWith("/")) throw new UserError("invalid", "WhatsApp gave no address for the file.");
  try {
    const stream = await library.downloadContentFromMessage({ directPath, mediaKey: Buffer.from(key, "base64") }, type);
    return Readable.toWeb(stream) as ReadableStream<Uint8Array>;
  } catch (cause) {
    throw new UserError("unavailable", "WhatsApp did not hand over the file. Send it again.", { cause });
  }
}
