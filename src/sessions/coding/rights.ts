import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import type { Turn } from "../../core/turn.ts";
import type { Pipeline } from "../index.ts";
import { modeOf } from "../target.ts";

/** For commands that change files or run programs without passing the gate. */
export function requireWriter(parts: Pick<Pipeline, "config" | "sessions">, turn: Turn, toDo: string): void {
  const { sender, origin } = turn;
  if (!sender.trusted) throw new UserError("forbidden", `Only an owner or a trusted member may ${toDo}.`);
  const session = parts.sessions.require(origin.delegation?.root.sessionId ?? turn.sessionId);
  if (modeOf(parts.config.current, session, sender, origin.mode) === "restricted") {
    throw new UserError("forbidden", `Restricted mode only reads, so you cannot ${toDo}. /mode changes that.`);
  }
}

export function mayHandle(sender: Principal, { userId }: { userId: string }): boolean {
  return sender.role === "owner" || sender.id === userId;
}
