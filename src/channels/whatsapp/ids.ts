import { phoneDigits } from "../../config/schema/whatsapp.ts";
import { digest } from "../../core/ids.ts";

/** Our name for a person or chat: a phone number's digits, `…@lid` or `…@g.us`, and never with a device. */
export function idOf(jid: string): string {
  return jid.replace(/(_\d+)?(:\d+)?@/, "@").replace(/@(s\.whatsapp\.net|c\.us)$/, "");
}

export function jidOf(chat: string): string | undefined {
  const id = phoneDigits(idOf(chat));
  if (/^\d{7,15}$/.test(id)) return `${id}@s.whatsapp.net`;
  return /^[\d-]+@(g\.us|lid)$/.test(id) ? id : undefined;
}

export const isPhone = (id: string) => /^\d+$/.test(id);
export const isLinkedId = (id: string) => id.endsWith("@lid");
export const isGroup = (id: string) => id.endsWith("@g.us");

const hash = (text: string, length: number) => digest(`trunkline:${text}`).slice(0, length).toUpperCase();

/**
 * An id in WhatsApp Web's form that ends in its own checksum. The owner's phone and the gateway both write as "me",
 * and this tells them apart with nothing to store, so that not even a crash can start an echo.
 */
export function messageIdFor(idempotencyKey: string): string {
  const stem = `3EB0${hash(idempotencyKey, 10)}`;
  return stem + hash(stem, 8);
}

export function isOurs(messageId: string): boolean {
  return messageId.slice(14) === hash(messageId.slice(0, 14), 8);
}
