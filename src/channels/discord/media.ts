import { type API, type APIAttachment, type APIMessage, MessageFlags } from "@discordjs/core";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { kindOf } from "../inbound.ts";
import { explain } from "./failures.ts";

function attachmentsOf(message: APIMessage): APIAttachment[] {
  return [...message.attachments, ...(message.message_snapshots?.[0]?.message.attachments ?? [])];
}

export function filesOf(message: APIMessage): RemoteFile[] | undefined {
  const isVoice = (message.flags ?? 0) & MessageFlags.IsVoiceMessage;
  const files = attachmentsOf(message).map(({ id, filename, content_type: mediaType, size }): RemoteFile => {
    const kind = isVoice ? "voice" : kindOf(mediaType);
    return { ref: `${message.channel_id}/${message.id}/${id}`, kind, name: filename, mediaType, sizeBytes: size };
  });
  return files.length > 0 ? files : undefined;
}

/** An attachment's address expires, so its message is read again for a fresh one. */
export async function downloadFile(api: API, { ref }: RemoteFile): Promise<ReadableStream<Uint8Array>> {
  const [channelId = "", messageId = "", id] = ref.split("/");
  try {
    const message = await api.channels.getMessage(channelId, messageId);
    const attachment = attachmentsOf(message).find((candidate) => candidate.id === id);
    const response = attachment && (await fetch(attachment.url));
    if (response?.ok && response.body) return response.body;
  } catch (error) {
    throw explain(error);
  }
  throw new UserError("not_found", "Discord no longer has the file. Send it again.");
}
