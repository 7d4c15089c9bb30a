import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { TOKEN_LIFETIME_MS, type Tokens } from "../../access/tokens.ts";
import { principalOf } from "../../access/users.ts";
import type { ConfigSource } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { ROLES } from "../../core/principal.ts";
import { clip } from "../../core/text.ts";
import { LOGIN_COOKIE } from "../guard.ts";
import type { Listeners } from "../listeners.ts";
import { isoTime } from "../present.ts";
import { type Route, route } from "../route.ts";

const STALE_LINK = "This sign-in link has been used or has expired. Run `trunkline login` for a new one.";

interface Parts {
  config: ConfigSource;
  tokens: Tokens;
  listeners: Listeners;
}

export function signIn({ config, tokens }: Pick<Parts, "config" | "tokens">, context: Context, userId: string): void {
  const { secret } = tokens.issue("cookie", userId, clip(context.req.header("user-agent") ?? "", 200));
  const publicUrl = URL.parse(config.current.node.publicUrl ?? "");
  const secure = publicUrl?.protocol === "https:" && publicUrl.host === context.req.header("host");
  const maxAge = TOKEN_LIFETIME_MS.cookie / 1000;
  setCookie(context, LOGIN_COOKIE, secret, { httpOnly: true, sameSite: "Strict", path: "/", secure, maxAge });
}

export function loginRoutes(parts: Parts): Route[] {
  const { config, tokens, listeners } = parts;
  return [
    route("POST /api/v1/auth/links", {
      summary: "Make a one-time sign-in link, good for five minutes",
      // Anyone else could trade a token for a login that outlasts the token's revocation.
      access: "owner",
      body: z.object({ user: z.string().optional().describe("Default: the caller.") }),
      reply: z.object({ url: z.string(), expires_at: z.string() }),
      handle({ principal, body: { user = principal.id } }) {
        if (!principalOf(config.current, user)) throw new UserError("not_found", `There is no user "${user}".`);
        const url = new URL(
          `/login?code=${tokens.issue("link", user).secret}`,
          config.current.node.publicUrl ?? listeners.localUrl,
        );
        return { url: url.href, expires_at: isoTime(Date.now() + TOKEN_LIFETIME_MS.link) };
      },
    }),
    route("GET /login", {
      summary: "Trade a one-time link for a login cookie",
      access: "public",
      query: z.object({ code: z.string() }),
      reply: "text/html",
      handle({ query: { code }, context }) {
        const principal = tokens.verify("link", code);
        const isBrowser = context.req.header("accept")?.includes("text/html");
        if (!principal && isBrowser) return context.redirect("/ui/?stale", 303);
        if (!principal) throw new UserError("unauthorized", STALE_LINK);
        // Link checkers send HEAD, and must not use the link up.
        if (context.req.method === "HEAD") return context.body(null);
        tokens.discard(code);
        signIn(parts, context, principal.id);
        context.header("referrer-policy", "no-referrer");
        return context.redirect("/ui/", 303);
      },
    }),
    route("GET /api/v1/auth/me", {
      summary: "Who the caller is",
      access: "user",
      reply: z.object({ user: z.string(), role: z.enum(ROLES), trusted: z.boolean(), max_mode: z.string() }),
      handle: ({ principal: { id, role, trusted, maxMode } }) => ({
        user: id,
        role,
        trusted,
        max_mode: maxMode,
      }),
    }),
    route("POST /api/v1/auth/logout", {
      summary: "End this browser's login",
      access: "user",
      handle({ context }) {
        tokens.discard(getCookie(context, LOGIN_COOKIE) ?? "");
        deleteCookie(context, LOGIN_COOKIE, { path: "/" });
      },
    }),
  ];
}
