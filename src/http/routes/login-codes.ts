import { z } from "zod";
import { SignInCodes } from "../../access/sign-in-codes.ts";
import type { Tokens } from "../../access/tokens.ts";
import { UserError } from "../../core/errors.ts";
import { formatDuration } from "../../core/text.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { type Route, route } from "../route.ts";
import { signIn } from "./login.ts";

const REFUSAL =
  "That code is wrong or has expired. After five wrong ones, wait an hour or ask an owner for a sign-in link.";

const user = z.string().trim().min(1).max(200).describe("A key of `users` in the config.");

/** Neither route answers differently for a user who does not exist. */
export function loginCodeRoutes(
  parts: Pick<Pipeline, "config" | "store" | "contacts" | "outbox" | "log"> & { tokens: Tokens },
): Route[] {
  const { config, contacts, outbox, log } = parts;
  const codes = new SignInCodes(parts.store);

  function userNamed(typed: string): string | undefined {
    const ids = [...config.current.users].filter(([, { blocked }]) => !blocked).map(([id]) => id);
    const name = typed.replace(/^@/, "");
    return ids.find((id) => id === name) ?? ids.find((id) => id.toLowerCase() === name.toLowerCase());
  }

  async function sendCode(typed: string): Promise<void> {
    // After the reply, whose delay would otherwise tell that the user exists.
    await new Promise(setImmediate);
    const id = userNamed(typed);
    const address = id && contacts.ofUser(id);
    const lifetimeMs = config.current.limits.signInCodeSeconds * 1000;
    const code = id && address && codes.issue(id, Date.now(), lifetimeMs);
    if (!code) return;
    const warning = `It lasts ${formatDuration(lifetimeMs)}. Give it to nobody, and ignore it if you did not ask for it.`;
    outbox.add(address, { type: "text", markdown: `Your Trunkline sign-in code is \`${code}\`. ${warning}` });
  }

  return [
    route("POST /api/v1/auth/codes", {
      summary: "Send a six-digit sign-in code to a user's private chat",
      access: "public",
      body: z.object({ user }),
      maxBodyBytes: 1024,
      status: 202,
      handle({ body }) {
        sendCode(body.user).catch((error) => log.error({ err: error }, "A sign-in code could not be sent"));
      },
    }),
    route("POST /api/v1/auth/codes/verify", {
      summary: "Trade a sign-in code for a login cookie",
      access: "public",
      body: z.object({ user, code: z.string() }),
      maxBodyBytes: 1024,
      reply: z.object({ user: z.string() }),
      handle({ body, context }) {
        const id = userNamed(body.user);
        if (!id || !codes.redeem(id, body.code.replace(/\s/g, ""))) throw new UserError("unauthorized", REFUSAL);
        signIn(parts, context, id);
        return { user: id };
      },
    }),
  ];
}
