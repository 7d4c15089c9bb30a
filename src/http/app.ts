import { type Context, Hono } from "hono";
import type { LiveConfig } from "../config/live-config.ts";
import { publicMessage, UserError } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import { discardBody, MAX_BODY_BYTES, parseJson, readBody, validate } from "./body.ts";
import { errorReply } from "./errors.ts";
import { bearerOf, type Guard } from "./guard.ts";
import type { Route } from "./route.ts";

/** The server replaces the global with a faster subclass when it starts, of which native responses are no instance. */
const NativeResponse = Response;

interface AppParts {
  config: LiveConfig;
  guard: Guard;
  log: Logger;
  /** Whether a token is the tool credential of one of our own runtimes, which no rate limit should starve. */
  isToolToken(token: string): boolean;
}

async function serve({ config, guard, isToolToken }: AppParts, route: Route, context: Context): Promise<Response> {
  const isExempt = route.isWebhook || route.isStatic || isToolToken(bearerOf(context) ?? "");
  const principal = guard.admit(context, route.access, isExempt);
  if (route.isOn?.() === false) throw new UserError("not_found", "This feature is switched off in the config.");
  if (principal) context.set("isStillAdmitted", () => guard.stillAdmits(context, principal));
  const bytes = route.body && (await readBody(context, route.maxBodyBytes ?? MAX_BODY_BYTES));
  const reply = await route.handle({
    principal,
    body: route.body && bytes && validate(route.body, parseJson(bytes)),
    query: route.query && validate(route.query, context.req.query()),
    param: (name) => context.req.param(name) ?? "",
    context,
  });
  if (reply instanceof NativeResponse) return reply;
  const json = config.redactor.hideInJson(JSON.stringify(reply));
  return context.body(json, route.status ?? 200, { "content-type": "application/json" });
}

/** `anyHost` is only for routes that trust nothing but their own proof. */
export function createApp(parts: AppParts, routes: Route[], { anyHost = false } = {}): Hono {
  const { config, guard, log } = parts;
  const app = new Hono();
  app.use((context, next) => {
    config.refresh();
    context.header("x-content-type-options", "nosniff");
    context.header("cache-control", "no-store");
    if (!anyHost) guard.checkHostAndOrigin(context);
    return next();
  });
  for (const route of routes) app.on(route.method, route.path, (context) => serve(parts, route, context));
  app.notFound((context) => {
    // Strangers do not learn which routes exist.
    guard.admit(context, "user");
    throw new UserError("not_found", `There is no ${context.req.method} route here. See /api/v1/openapi.json.`);
  });
  app.onError(async (error, context) => {
    const isRefusal = error instanceof UserError;
    if (!isRefusal && !context.req.raw.signal.aborted)
      log.error({ err: error, path: context.req.path }, "A request failed");
    await discardBody(context);
    return errorReply(context, isRefusal ? error.code : "internal", config.redactor.hide(publicMessage(error)));
  });
  return app;
}
