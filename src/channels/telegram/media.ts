import type { Api } from "grammy";
import type { Message } from "grammy/types";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { answered } from "../failure.ts";
import { explain, isBadRequest } from "./failures.ts";

interface TelegramFile {
  file_id: string;
  file_name?: string;
  mime_type?: string;
  file_size?: number;
}

export function filesOf(message: Message): RemoteFile[] | undefined {
  // A photo comes in several sizes, the largest last.
  const photo = message.photo?.at(-1);
  const isImage = message.document?.mime_type?.startsWith("image/");
  const candidates: [RemoteFile["kind"], TelegramFile | undefined][] = [
    ["image", photo && { ...photo, mime_type: "image/jpeg" }],
    ["voice", message.voice],
    ["audio", message.audio],
    ["video", message.video ?? message.video_note ?? message.animation],
    [isImage ? "image" : "document", message.document],
  ];
  const [kind, file] = candidates.find(([, candidate]) => candidate) ?? [];
  if (!kind || !file) return undefined;
  return [{ ref: file.file_id, kind, name: file.file_name, mediaType: file.mime_type, sizeBytes: file.file_size }];
}

/** The words of a rich message. Its many kinds of block and span keep them in the same few fields. */
function wordsOf(part: unknown, separator = ""): string {
  if (typeof part !== "object" || !part) return String(part ?? "");
  if (Array.isArray(part)) return part.map((one) => wordsOf(one, separator && " | ")).join(separator);
  const { text, expression, url, summary, blocks, items, cells, caption } = part as Record<string, unknown>;
  const line = wordsOf(text ?? expression ?? summary) + (url && url !== text ? ` (${url})` : "");
  return [line, wordsOf(blocks ?? items ?? cells, "\n"), wordsOf(caption)].filter(Boolean).join("\n");
}

/** Words for a message that has neither text nor a file, so that it is not met with silence. */
export function describeContent({ sticker, location, venue, contact, poll, rich_message: rich }: Message): string {
  if (sticker) return sticker.emoji ? `[Sticker: ${sticker.emoji}]` : "[Sticker]";
  if (venue) return `[Place: ${venue.title}, ${venue.address}]`;
  if (location) return `[Location: ${location.latitude}, ${location.longitude}]`;
  if (contact) return `[Contact: ${contact.first_name}, ${contact.phone_number}]`;
  if (poll) return `[Poll: ${poll.question} ${poll.options.map((option) => option.text).join(" / ")}]`;
  return wordsOf(rich);
}

export async function downloadFile(api: Api, apiRoot: string, { ref }: RemoteFile) {
  const response = await api
    .getFile(ref)
    .then(({ file_path: path }) => fetch(`${apiRoot}/file/bot${api.token}/${path}`))
    .catch((error: unknown) => {
      if (!isBadRequest(error, /too big/)) throw explain(error);
      throw new UserError("too_large", "Telegram lets bots download files of up to 20 MB: send a smaller one.");
    });
  if (response.ok && response.body) return response.body;
  await response.body?.cancel();
  throw answered("Telegram", response.status, { remedy: "send the file again" });
}
