import { stat } from "node:fs/promises";
import { type Place, parseAddress } from "../../core/address.ts";
import type { Channel, OutgoingFile, OutgoingText, SendResult } from "../../core/channel.ts";
import type { Delivery, TextBody } from "./outbox.ts";

/** One call to the platform. */
export type Part = () => Promise<SendResult>;

function piecesOf(body: TextBody, channel: Channel, key: string): OutgoingText[] {
  const hasButtons = channel.traits.buttons;
  const markdown = [body.markdown, !hasButtons && body.withoutButtons].filter(Boolean).join("\n\n");
  const pieces = markdown ? channel.split(markdown) : [];
  return pieces.map((piece, index) => ({
    markdown: piece,
    buttons: hasButtons && index === pieces.length - 1 ? body.buttons : undefined,
    replyTo: index === 0 ? body.replyTo : undefined,
    quiet: body.quiet || index > 0,
    idempotencyKey: `${key}-${index}`,
  }));
}

async function sendFile(channel: Channel, place: Place, file: Omit<OutgoingFile, "sizeBytes">): Promise<SendResult> {
  const { maxFileBytes } = channel.traits;
  const stats = await stat(file.path).catch(() => undefined);
  if (!stats?.isFile()) return { status: "refused", reason: "The file is no longer there." };
  if (stats.size <= maxFileBytes) return channel.sendFile(place, { ...file, sizeBytes: stats.size });
  return { status: "refused", reason: `A file can be at most ${Math.floor(maxFileBytes / 2 ** 20)} MB here.` };
}

/** The calls that deliver a message. `editId` names an earlier message that its first part replaces. */
export function partsOf({ address, body, key }: Delivery, channel: Channel, editId: string | undefined): Part[] {
  const place = parseAddress(address);
  if (body.type === "file") return [() => sendFile(channel, place, { ...body, idempotencyKey: key })];
  if (body.type === "remove") {
    const remove = channel.remove?.bind(channel, place, body.messageId);
    return remove ? [remove] : [];
  }

  const edit = editId ? channel.edit?.bind(channel, place, editId) : undefined;
  if (body.type === "edit") {
    const [markdown = ""] = channel.split(body.markdown);
    return edit ? [() => edit({ markdown, idempotencyKey: key })] : [];
  }
  return piecesOf(body, channel, key).map((piece, index) => async () => {
    const edited = index === 0 ? await edit?.(piece) : undefined;
    // The message may have been deleted, or be too old to edit.
    return edited && edited.status !== "refused" ? edited : channel.send(place, piece);
  });
}
