import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { z } from "zod";
import { messageOf, UserError } from "../core/errors.ts";

export const MAX_BODY_BYTES = 4 * 2 ** 20;

export function incomingOf(context: Context): IncomingMessage {
  return (context.env as HttpBindings).incoming;
}

/** Refuses as soon as the limit is passed, without holding the rest. */
export async function readBody(context: Context, maxBytes = MAX_BODY_BYTES): Promise<Buffer> {
  const incoming = incomingOf(context);
  const tooLarge = () =>
    new UserError("too_large", `The request body is larger than ${Math.round(maxBytes / 1024)} kB.`);
  if (Number(incoming.headers["content-length"]) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes).trim() || "{}");
  } catch (error) {
    throw new UserError("invalid", `The request body is not valid JSON: ${messageOf(error)}`);
  }
}

export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new UserError("invalid", problems.join("; "));
}
