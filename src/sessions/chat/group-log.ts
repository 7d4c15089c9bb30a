import { type Address, formatAddress } from "../../core/address.ts";
import type { InboundMessage } from "../../core/channel.ts";
import { digest } from "../../core/ids.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { GroupLine, Turn } from "../../core/turn.ts";
import type { Schema, Store } from "../../store/store.ts";

export const groupLogSchema: Schema = {
  name: "group-log",
  steps: [
    `CREATE TABLE group_log (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      place TEXT NOT NULL,
      author TEXT NOT NULL,
      text TEXT NOT NULL,
      fingerprint TEXT,
      heardBy TEXT,
      sessionId TEXT,
      atMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX group_log_by_place ON group_log (place, id);

    CREATE TABLE group_seen (
      address TEXT NOT NULL,
      agent TEXT NOT NULL,
      through INTEGER NOT NULL,
      PRIMARY KEY (address, agent)
    ) STRICT, WITHOUT ROWID`,
  ],
};

const KEPT_LINES = 200;
const SHOWN_LINES = 30;
const MAX_LINE_CHARS = 1000;
const SAME_MESSAGE_MS = 60_000;

/** Names a chat or thread whichever of our bots is in it. */
export function placeOf(address: Address): string {
  return formatAddress({ ...address, account: "any" });
}

/** Each bot gets a message under its own id and without its own mention, so neither can identify it. */
function fingerprintOf({ sender, text, files = [] }: InboundMessage): string {
  return digest(JSON.stringify([sender.id, text.replace(/<?@[\w.-]+>?|\s/g, ""), files.length]));
}

/** What was lately said in each group, so that an agent that is called in knows what about. */
export class GroupLog {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns the line's id, which is the same for all of our bots that hear the message. */
  hear(address: Address, message: InboundMessage): number {
    const fingerprint = fingerprintOf(message);
    const hearer = `<${address.account}>`;
    // A message that is handed over again after a crash finds its own line by this.
    const receipt = hearer + digest(message.dedupeKey).slice(0, 16);
    return this.#store.relaxed(() => {
      const twin = this.#store.get<{ id: number }>(
        `UPDATE group_log SET heardBy = heardBy || @receipt WHERE id = (
           SELECT min(id) FROM group_log
           WHERE place = @place AND fingerprint = @fingerprint
             AND (instr(heardBy, @receipt) OR (atMs > @sinceMs AND NOT instr(heardBy, @hearer)))
         ) RETURNING id`,
        { place: placeOf(address), fingerprint, hearer, receipt, sinceMs: Date.now() - SAME_MESSAGE_MS },
      );
      const files = (message.files ?? []).map(({ name, kind }) => `[${name ?? kind}]`);
      const line = { author: message.sender.name, text: [message.text, ...files].join(" ") };
      return twin?.id ?? this.#add(address, line, { fingerprint, heardBy: receipt, sessionId: null });
    });
  }

  addReply(address: Address, { agent, response, sessionId }: Turn): number {
    return this.#add(address, { author: agent, text: response ?? "" }, { fingerprint: null, heardBy: null, sessionId });
  }

  /**
   * The lines before this one that are new to the agent, less those in the session's own transcript. They are then seen.
   * A message that opens a thread was written in the chat itself, so the chat's lines come before it.
   */
  takeUnseen(address: Address, session: { id: string; agent: string }, lineId: number, opensThread = false) {
    const place = placeOf(opensThread ? { ...address, thread: undefined } : address);
    const reader = { address: formatAddress(address), agent: session.agent };
    const lines = this.#store.all<GroupLine>(
      `SELECT author, text FROM group_log
       WHERE place = @place AND id < @lineId AND sessionId IS NOT @sessionId
         AND id > coalesce((SELECT through FROM group_seen WHERE address = @address AND agent = @agent), 0)
       ORDER BY id DESC LIMIT ${SHOWN_LINES}`,
      { ...reader, place, lineId, sessionId: session.id },
    );
    this.#store.run(
      `INSERT INTO group_seen VALUES (@address, @agent, @lineId)
       ON CONFLICT DO UPDATE SET through = max(through, excluded.through)`,
      { ...reader, lineId },
    );
    this.#store.run("UPDATE group_log SET sessionId = coalesce(sessionId, ?) WHERE id = ?", session.id, lineId);
    return lines.reverse();
  }

  prune(beforeMs: number): void {
    this.#store.run("DELETE FROM group_log WHERE atMs < ?", beforeMs);
    this.#store.run("DELETE FROM group_seen WHERE through < coalesce((SELECT min(id) FROM group_log), through + 1)");
  }

  #add(address: Address, line: GroupLine, marks: Record<"fingerprint" | "heardBy" | "sessionId", string | null>) {
    const place = placeOf(address);
    const author = clip(oneLine(line.author), 80);
    const { id } = this.#store.run(
      "INSERT INTO group_log VALUES (NULL, @place, @author, @text, @fingerprint, @heardBy, @sessionId, @atMs)",
      { ...marks, place, author, text: clip(oneLine(line.text), MAX_LINE_CHARS), atMs: Date.now() },
    );
    this.#store.run(
      `DELETE FROM group_log WHERE place = @place
       AND id <= (SELECT id FROM group_log WHERE place = @place ORDER BY id DESC LIMIT 1 OFFSET ${KEPT_LINES})`,
      { place },
    );
    return id;
  }
}
