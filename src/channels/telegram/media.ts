import type { Api } from "grammy";
import type { Message } from "grammy/types";
import type { TelegramSettings } from "../../config/schema/telegram.ts";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { describeFailure, isBadRequest } from "./failures.ts";

const DOWNLOAD_TIMEOUT_MS = 120_000;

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

/** Words for a message that has neither text nor a file, so that it is not met with silence. */
export function describeContent({ sticker, location, venue, contact, poll }: Message): string {
  if (sticker) return sticker.emoji ? `[Sticker: ${sticker.emoji}]` : "[Sticker]";
  if (venue) return `[Place: ${venue.title}, ${venue.address}]`;
  if (location) return `[Location: ${location.latitude}, ${location.longitude}]`;
  if (contact) return `[Contact: ${contact.first_name}, ${contact.phone_number}]`;
  if (poll) return `[Poll: ${poll.question} ${poll.options.map((option) => option.text).join(" / ")}]`;
  return "";
}

/** The errors carry no `cause`, since it would hold the token. */
export async function downloadFile(
  api: Api,
  { apiUrl, token }: TelegramSettings,
  file: RemoteFile,
): Promise<ReadableStream<Uint8Array>> {
  let response: Response;
  try {
    const { file_path: path } = await api.getFile(file.ref);
    const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
    response = await fetch(`${apiUrl}/file/bot${token}/${path}`, { signal });
  } catch (error) {
    if (isBadRequest(error, /too big/)) {
      throw new UserError("too_large", "Telegram lets bots download files of up to 20 MB: send a smaller one.");
    }
    throw new UserError("unavailable", `${describeFailure(error)}: send the file again.`);
  }
  if (response.ok && response.body) return response.body;
  await response.body?.cancel();
  throw new UserError("unavailable", `Telegram answered ${response.status}: send the file again.`);
}
