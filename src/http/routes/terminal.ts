import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { LOCAL_OWNER } from "../../access/users.ts";
import type { Home } from "../../config/home.ts";
import { UserError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Session } from "../../core/turn.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { privateScope } from "../../sessions/scope.ts";
import type { TerminalHolds } from "../../sessions/terminal/holds.ts";
import { type Route, route } from "../route.ts";

const pid = z.int().positive();

function ownersLatest({ config, sessions }: Pick<Pipeline, "config" | "sessions">): Session {
  const owners = [...config.current.users].filter(([, { role }]) => role === "owner").map(([id]) => id);
  const recent = sessions.list([LOCAL_OWNER.id, ...owners].map(privateScope), { limit: 50 });
  const session = recent.find(({ title }) => title);
  if (!session) throw new UserError("not_found", "There is no conversation yet.");
  return session;
}

export function terminalRoutes(
  parts: Pick<Pipeline, "config" | "sessions"> & { home: Home },
  holds: TerminalHolds,
): Route[] {
  return [
    route("POST /api/v1/terminals", {
      summary: "Lend a session to a terminal on this machine, for as long as the process lives",
      access: "owner",
      body: z.object({ session_id: z.string().optional(), pid }),
      reply: z.object({ session_id: z.string(), command_file: z.string() }),
      async handle({ principal, body }) {
        const session = body.session_id ? parts.sessions.require(body.session_id) : ownersLatest(parts);
        const command = await holds.begin(session, principal, body.pid);
        // In a private file, since its environment can hold a provider's key.
        const file = join(parts.home.scratch, `${newId("terminal")}.json`);
        mkdirSync(parts.home.scratch, { recursive: true, mode: 0o700 });
        writeFileSync(file, JSON.stringify(command), { mode: 0o600 });
        return { session_id: session.id, command_file: file };
      },
    }),
    route("POST /api/v1/terminals/:id/processes", {
      summary: "Keep the session lent while this process lives, too",
      access: "owner",
      body: z.object({ pid }),
      handle({ param, body }) {
        holds.addProcess(param("id"), body.pid);
      },
    }),
    route("POST /api/v1/terminals/:id/close", {
      summary: "Take the session back, with what was said in the terminal",
      access: "owner",
      body: z.object({ pid }),
      reply: z.object({ messages: z.int() }),
      handle: async ({ param, body }) => ({ messages: await holds.end(param("id"), body.pid) }),
    }),
  ];
}
