// An album or a long paste arrives as several messages, with nothing to mark the last.
import type { InboundMessage } from "../../core/channel.ts";

/** What follows them is a message of its own. */
const MAX_PIECES = 50;
const SHORT_COMMAND = /^\/\w+(?: .{0,80})?$/;

export function awaitsMore(message: InboundMessage): boolean {
  return Boolean(message.albumKey ?? message.mayContinue);
}

function continues(last: InboundMessage, next: InboundMessage): boolean {
  if (last.albumKey) return next.albumKey === last.albumKey;
  return Boolean(last.mayContinue) && !next.pressed && !next.files?.length && !SHORT_COMMAND.test(next.text);
}

/** The first item and those that continue it. Other people may have written in between. */
export function piecesOf<Item extends { message: InboundMessage }>(first: Item, later: Item[]) {
  const pieces = [first];
  let last = first.message;
  for (const item of later) {
    if (item.message.sender.id !== last.sender.id) continue;
    if (pieces.length === MAX_PIECES || !continues(last, item.message)) return { pieces, isComplete: true };
    pieces.push(item);
    last = item.message;
  }
  return { pieces, isComplete: !awaitsMore(last) };
}

export function joinPieces(first: InboundMessage, rest: InboundMessage[]): InboundMessage {
  const all = [first, ...rest];
  return {
    ...first,
    addressed: all.some(({ addressed }) => addressed),
    text: all.flatMap(({ text }) => text || []).join("\n"),
    files: all.flatMap(({ files }) => files ?? []),
    quoted: all.find(({ quoted }) => quoted)?.quoted,
  };
}
