import type { Context } from "hono";
import { z } from "zod";
import type { Principal } from "../core/principal.ts";
import { privateScope } from "../sessions/scope.ts";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** Who may call: anyone (the handler then checks any proof of its own), any signed-in user, or owners. */
export type Access = "public" | "user" | "owner";

interface RouteRequest<Who extends Access, Body, Query> {
  principal: Who extends "public" ? Principal | undefined : Principal;
  body: Body;
  query: Query;
  /** A named part of the path. */
  param(name: string): string;
  context: Context;
}

interface RouteSpec<Who extends Access, Body extends z.ZodType, Query extends z.ZodType, Reply extends z.ZodType> {
  summary: string;
  /** Required, so that no route is open by oversight. */
  access: Who;
  /** Also served at `node.webhookBind`. */
  isWebhook?: boolean;
  /** What the rate limit counts, if not every request. With `refusals`, no burst or stranger costs a proven caller. */
  counts?: "refusals" | "nothing";
  /** A JSON body. Without this, the handler may read the raw one. */
  body?: Body;
  query?: Query;
  /** The JSON reply, or the media type of any other. Without this, it is `{}`. */
  reply?: Reply | string;
  status?: 200 | 201 | 202;
  maxBodyBytes?: number;
  /** While this says no, the route is not found. */
  isOn?(): boolean;
  handle(
    request: RouteRequest<Who, z.output<Body>, z.output<Query>>,
  ): z.input<Reply> | Response | Promise<z.input<Reply> | Response>;
}

/** One description serves the router, the checks on input, the access rule and the OpenAPI document. */
export type Route = RouteSpec<Access, z.ZodType, z.ZodType, z.ZodType> & { method: Method; path: string };

export function route<
  Who extends Access,
  Body extends z.ZodType,
  Query extends z.ZodType,
  Reply extends z.ZodType = z.ZodVoid,
>(endpoint: `${Method} ${string}`, spec: RouteSpec<Who, Body, Query, Reply>): Route {
  const [method, path] = endpoint.split(" ");
  return { ...spec, method, path } as Route;
}

/** What a list is narrowed to. Owners see every scope. */
export function scopesOf({ role, id }: Principal): [string] | undefined {
  return role === "owner" ? undefined : [privateScope(id)];
}

export const pageSize = (fallback: number) => z.coerce.number().int().min(1).max(500).default(fallback);
export const pageOffset = z.coerce.number().int().min(0).default(0);
