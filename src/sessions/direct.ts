// Sessions as callers without a chat see them: by id, and only their own.
import { agentFor } from "../access/users.ts";
import { UserError } from "../core/errors.ts";
import { digest } from "../core/ids.ts";
import type { Principal } from "../core/principal.ts";
import type { Session } from "../core/turn.ts";
import type { Pipeline } from "./index.ts";
import { maySee, privateScope } from "./scope.ts";
import { changeSettings, type SettingsWish } from "./settings.ts";

/** The lasting session that a caller knows by a name of its own. Nobody can choose such an id, so it is always theirs. */
export function derivedSessionId(kind: "a2a" | "openai", caller: Principal, ...names: string[]): string {
  return `${kind}_${digest(JSON.stringify([caller.id, ...names])).slice(0, 24)}`;
}

export const isDerivedSessionId = (id: string) => /^(a2a|openai)_[\da-f]{24}$/.test(id);

/** Someone else's session looks like none at all. */
export function visibleSession({ sessions }: Pick<Pipeline, "sessions">, principal: Principal, id: string): Session {
  const session = sessions.get(id);
  if (session && maySee(principal, session.scope)) return session;
  throw new UserError("not_found", `There is no session "${id}". Make one with POST /api/v1/sessions/create.`);
}

/** The session with this id, or what a new one would begin with. */
export function settingsOf(
  { config, sessions }: Pick<Pipeline, "config" | "sessions">,
  principal: Principal,
  id: string | undefined,
): Session | { agent: string } {
  const existing = id === undefined ? undefined : sessions.get(id);
  if (existing && !maySee(principal, existing.scope)) throw new UserError("conflict", "That session id is taken.");
  return existing ?? { agent: agentFor(principal, config.current.defaultAgent) };
}

/** Makes the session, or finds it, and applies the wish. */
export function openSession(
  parts: Pick<Pipeline, "config" | "sessions" | "runtimes">,
  principal: Principal,
  id: string | undefined,
  wish: SettingsWish,
): Session {
  const { sessions } = parts;
  const current = settingsOf(parts, principal, id);
  const changes = changeSettings(parts, current, principal, wish);
  if (!("id" in current)) return sessions.create(privateScope(principal.id), { ...current, ...changes }, id);
  return Object.keys(changes).length > 0 ? sessions.update(current.id, changes) : current;
}
