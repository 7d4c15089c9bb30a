import { z } from "zod";
import type { Tokens } from "../../access/tokens.ts";
import { principalOf } from "../../access/users.ts";
import { name } from "../../config/schema/common.ts";
import { UserError } from "../../core/errors.ts";
import { ROLES } from "../../core/principal.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { presenter } from "../present.ts";
import { type Route, route } from "../route.ts";

const token = z.object({
  id: z.string(),
  kind: z.string(),
  user: z.string(),
  label: z.string(),
  created_at: z.string(),
  expires_at: z.string().optional(),
});
const request = z.object({ code: z.string(), identity: z.string(), name: z.string(), expires_at: z.string() });
const presentRequest = presenter(request);

export function accessRoutes(parts: Pick<Pipeline, "config" | "pairing" | "strangers"> & { tokens: Tokens }): Route[] {
  const { config, tokens, pairing, strangers } = parts;
  return [
    route("GET /api/v1/tokens", {
      summary: "API tokens and browser logins, without their secrets",
      access: "owner",
      reply: z.object({ tokens: z.array(token) }),
      handle: () => ({ tokens: tokens.list().map(presenter(token)) }),
    }),
    route("POST /api/v1/tokens", {
      summary: "Make an API token with a user's rights. It is shown only this once",
      access: "owner",
      body: z.object({
        user: z.string(),
        label: z.string().max(200).optional(),
        peer: z.boolean().optional().describe("It works only for A2A."),
      }),
      reply: z.object({ id: z.string(), token: z.string() }),
      status: 201,
      handle({ body: { user, label, peer } }) {
        if (!principalOf(config.current, user)) throw new UserError("not_found", `There is no user "${user}".`);
        const { id, secret } = tokens.issue(peer ? "peer" : "api", user, label);
        return { id, token: secret };
      },
    }),
    route("DELETE /api/v1/tokens/:id", {
      summary: "Revoke a token or a login",
      access: "owner",
      handle({ param }) {
        if (!tokens.revoke(param("id"))) throw new UserError("not_found", "There is no such token.");
      },
    }),
    route("GET /api/v1/pairing", {
      summary: "Strangers who are waiting to be let in",
      access: "owner",
      reply: z.object({ requests: z.array(request) }),
      handle: () => ({ requests: pairing.list().map((open) => presentRequest({ ...open, name: open.displayName })) }),
    }),
    route("POST /api/v1/pairing/:code", {
      summary: "Let a stranger in, as a new user or as another identity of an existing one",
      access: "owner",
      body: z.object({ role: z.enum(ROLES).optional(), user: name.optional() }),
      reply: z.object({ user: z.string(), identity: z.string() }),
      handle({ param, body }) {
        const { user, identity } = strangers.approve(param("code"), body);
        return { user, identity };
      },
    }),
  ];
}
