import type { Context } from "hono";
import type { z } from "zod";
import type { Principal } from "../core/principal.ts";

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
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  summary: string;
  /** Required, so that no route is open by oversight. */
  access: Who;
  /** Also served at `node.webhookBind`. The handler applies the rate limit, once it knows the proof to be wrong. */
  isWebhook?: boolean;
  /** The same for everyone, and not counted against the rate limit. */
  isStatic?: boolean;
  /** A JSON body. Without this, the handler may read the raw one. */
  body?: Body;
  query?: Query;
  /** The JSON reply, or the media type of any other. */
  reply: Reply | string;
  status?: 200 | 201 | 202;
  maxBodyBytes?: number;
  /** While this says no, the route is not found. */
  isOn?(): boolean;
  handle(
    request: RouteRequest<Who, z.output<Body>, z.output<Query>>,
  ): z.input<Reply> | Response | Promise<z.input<Reply> | Response>;
}

/** One description serves the router, the checks on input, the access rule and the OpenAPI document. */
export type Route = RouteSpec<Access, z.ZodType, z.ZodType, z.ZodType>;

export function route<Who extends Access, Body extends z.ZodType, Query extends z.ZodType, Reply extends z.ZodType>(
  spec: RouteSpec<Who, Body, Query, Reply>,
): Route {
  return spec as Route;
}

export function isoTime(epochMs: number): string;
export function isoTime(epochMs: number | null | undefined): string | undefined;
export function isoTime(epochMs: number | null | undefined): string | undefined {
  return typeof epochMs === "number" ? new Date(epochMs).toISOString() : undefined;
}
