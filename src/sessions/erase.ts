import { UserError } from "../core/errors.ts";
import type { Session } from "../core/turn.ts";
import type { Pipeline } from "./index.ts";

type Parts = Pick<Pipeline, "store" | "sessions" | "attachments" | "executor" | "pool" | "extensions">;

const ERASE_TURNS = `UPDATE turns SET text = '(deleted)', response = NULL, error = NULL, notes = '[]', buttons = '[]',
  origin = json_remove(origin, '$.quoted', '$.groupHistory', '$.files', '$.missingFiles', '$.instructions')
  WHERE sessionId = ? AND finishedAtMs IS NOT NULL`;

/**
 * Deletes what was said in a conversation. The rows of the session and its turns stay, emptied and unlisted: nobody
 * else can take the id and inherit what refers to it, and a message that is delivered again still does not run twice.
 */
export async function eraseSession(parts: Parts, session: Session): Promise<void> {
  const { store, sessions, attachments, executor, pool, extensions } = parts;
  const { queue } = executor;
  const { id } = session;
  if (queue.isHeld(id)) throw new UserError("conflict", "This conversation is open in a terminal. Close it first.");
  if (executor.liveIn(id) || queue.waitingIn(id).length > 0) {
    throw new UserError("conflict", "A turn is running in this conversation. Stop it first.");
  }

  queue.hold(id);
  try {
    // The commit comes last: after a crash the conversation is still listed, and can be deleted again.
    attachments.removeAllOf(id);
    await pool.drop(id);
    for (const extension of extensions) await extension.onErase?.(session);
    store.transaction(() => {
      store.run("DELETE FROM messages WHERE sessionId = ?", id);
      store.run("DELETE FROM activity WHERE turnId IN (SELECT id FROM turns WHERE sessionId = ?)", id);
      store.run(ERASE_TURNS, id);
      store.run("UPDATE sessions SET title = '', unattended = 1 WHERE id = ?", id);
      sessions.restartContext(id, 0);
    });
  } finally {
    queue.letGo(id);
  }
}
