// A session's scope says whose it is, and so who may list, search, resume and watch it.
import { LOCAL_OWNER } from "../access/users.ts";
import { type Address, formatAddress } from "../core/address.ts";
import type { Principal } from "../core/principal.ts";
import { chatOf, type Origin } from "../core/turn.ts";

export function privateScope(userId: string): string {
  return `user:${userId}`;
}

/** All topics of a group share one scope: the same people read them. */
export function groupScope(address: Address): string {
  return `group:${formatAddress({ ...address, thread: undefined })}`;
}

export function isGroupScope(scope: string): boolean {
  return scope.startsWith("group:");
}

/** What may be shown where this input came from. In a group that is only the group's own, whoever asks. */
export function scopesAt(origin: Pick<Origin, "group" | "address" | "delegation">, sender: Principal): string[] {
  const chat = chatOf(origin);
  if (origin.group && chat) return [groupScope(chat)];
  if (sender.isShared) return [];
  const own = privateScope(sender.id);
  return sender.role === "owner" ? [own, privateScope(LOCAL_OWNER.id)] : [own];
}

/** Over HTTP, owners see everything and others only their own. */
export function maySee(principal: Principal, scope: string): boolean {
  return principal.role === "owner" || scope === privateScope(principal.id);
}
