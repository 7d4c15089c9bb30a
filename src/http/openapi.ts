import { z } from "zod";
import { VERSION } from "../core/version.ts";
import { LOGIN_COOKIE } from "./guard.ts";
import { type Route, route } from "./route.ts";

const errorSchema = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

function schemaOf(schema: z.ZodType) {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

const json = (schema: z.ZodType) => ({ "application/json": { schema: schemaOf(schema) } });

function parametersOf({ path, query }: Route) {
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query ? schemaOf(query) : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  return [...inPath, ...inQuery];
}

function operationOf(described: Route) {
  const { summary, access, body, reply = z.object({}), status = 200 } = described;
  return {
    summary,
    "x-access": access,
    security: access === "public" ? [] : undefined,
    parameters: parametersOf(described),
    requestBody: body && { required: true, content: json(body) },
    responses: {
      [status]: {
        description: "Success",
        content: typeof reply === "string" ? { [reply]: {} } : json(reply),
      },
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

function documentOf(routes: Route[]) {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const described of routes) {
    const path = described.path.replace(/:(\w+)(\{.*?\})?/g, "{$1}");
    paths[path] = { ...paths[path], [described.method.toLowerCase()]: operationOf(described) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Trunkline", version: VERSION },
    security: [{ token: [] }, { login: [] }],
    components: {
      securitySchemes: {
        token: { type: "http", scheme: "bearer" },
        login: { type: "apiKey", in: "cookie", name: LOGIN_COOKIE },
      },
      responses: { Error: { description: "A refusal or a failure", content: json(errorSchema) } },
    },
    paths,
  };
}

/** The routes, and one more that describes them all. */
export function withOpenApi(routes: Route[]): Route[] {
  const all: Route[] = [
    ...routes,
    route("GET /api/v1/openapi.json", {
      summary: "This document",
      access: "user",
      reply: z.looseObject({ openapi: z.string() }),
      handle: () => documentOf(all),
    }),
  ];
  return all;
}
