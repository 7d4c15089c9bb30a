// For platforms that keep no queue for a bot, where what was missed is read from each chat's history.
import type { ChannelHost } from "../core/channel.ts";
import type { Connection } from "./connection.ts";

/** An order that has waited longer than this is more likely to surprise than to help. */
const MAX_AGE_MS = 24 * 60 * 60 * 1000;
const MAX_RECENT = 50;

/** How far back to read: never to before the account was set up. Its write also shows that the store works. */
export function backfillFromMs(connection: Connection): number {
  const since = connection.host.recall("since") ?? String(Date.now());
  connection.store([], { since });
  return Math.max(Number(since), Date.now() - MAX_AGE_MS);
}

/** The latest of the conversations that the platform cannot list for us. */
export function recentConversations(host: ChannelHost): string[] {
  return JSON.parse(host.recall("recent") ?? "[]");
}

/** The state that puts a conversation first among them. */
export function markRecent(host: ChannelHost, id: string): Record<string, string> {
  const ids = new Set([id, ...recentConversations(host)]);
  return { recent: JSON.stringify([...ids].slice(0, MAX_RECENT)) };
}
