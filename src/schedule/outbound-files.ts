import { existsSync, lstatSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import { digest } from "../core/ids.ts";
import { readPinnedText, withPinnedFolder } from "../core/pinned.ts";
import type { Pipeline } from "../sessions/index.ts";
import { isStoreError, type Schema } from "../store/store.ts";

export const outboundFileSchema: Schema = {
  name: "outbound_files",
  steps: ["CREATE TABLE outbound_files (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID"],
};

const MAX_FILE_BYTES = 500_000;
const MAX_FILES_PER_SWEEP = 20;
/** How long a file that is not yet JSON may rest before it counts as bad rather than half-written. */
const WRITING_GRACE_MS = 30_000;

type Parts = Pick<Pipeline, "store" | "config" | "proactive" | "log">;

function parseMessage(raw: string): { to?: string; text: string } {
  // A Discord id has more digits than a JSON number keeps.
  const { channelId, text } = JSON.parse(raw.replace(/(?<!\\)("channelId"\s*:\s*)(\d+)/, '$1"$2"')) ?? {};
  if (typeof text !== "string" || !["string", "undefined"].includes(typeof channelId)) {
    throw new UserError("invalid", 'Write it as {"channelId": "telegram:1001", "text": "…"}.');
  }
  return { to: /^\d+$/.test(channelId) ? `discord:${channelId}` : channelId, text };
}

function setAside(path: string, reason: string): void {
  const kept = `${path}.${Date.now()}.failed`;
  renameSync(path, kept);
  writeFileSync(`${kept}.txt`, `${reason}\n`, { flag: "wx" });
}

function take({ store, proactive, log }: Parts, agent: string, real: string, path: string): void {
  const stats = lstatSync(path);
  const key = digest([real, stats.ino, stats.size, stats.ctimeMs].join(" "));
  try {
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES)
      throw new UserError("too_large", "It must be a plain file of at most 500 kB.");
    const { to, text } = parseMessage(readPinnedText(real));
    // The key outlives a crash between the commit and the removal, after which the file would be sent again.
    store.transaction(() => {
      if (store.run("INSERT OR IGNORE INTO outbound_files VALUES (?)", key).changes === 0) return;
      proactive.send({ agent }, proactive.resolve({ agent }, to), text);
    });
    rmSync(path);
    store.run("DELETE FROM outbound_files WHERE key = ?", key);
  } catch (error) {
    if (error instanceof SyntaxError && Date.now() - stats.mtimeMs < WRITING_GRACE_MS) return;
    // Any other failure is this file's own, and it must not hold up those behind it.
    if (isStoreError(error)) throw error;
    setAside(path, messageOf(error));
    log.warn({ file: real, reason: messageOf(error) }, "A message in ipc/outbound was not sent");
  }
}

/** Sends the messages that programs drop into a workspace's `ipc/outbound/`. */
export function sendOutboundFiles(parts: Parts): void {
  for (const { id, workspace } of parts.config.current.agents.values()) {
    if (!existsSync(join(workspace, "ipc", "outbound"))) continue;
    try {
      const folder = join(realpathSync(workspace), "ipc", "outbound");
      // Through a link this would read and remove files outside the workspace.
      if (realpathSync(folder) !== folder) continue;
      const names = readdirSync(folder).filter((name) => /^[^.].*\.json$/i.test(name));
      for (const name of names.sort().slice(0, MAX_FILES_PER_SWEEP)) {
        withPinnedFolder(folder, (pinned) => take(parts, id, join(folder, name), join(pinned, name)));
      }
    } catch (error) {
      parts.log.error({ err: error, agent: id }, "ipc/outbound could not be read");
    }
  }
}
