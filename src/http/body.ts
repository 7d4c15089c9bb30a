import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { z } from "zod";
import { messageOf, UserError } from "../core/errors.ts";

export const MAX_BODY_BYTES = 4 * 2 ** 20;
const MAX_JSON_DEPTH = 64;
const MAX_JSON_VALUES = 50_000;
const DISCARD_IDLE_MS = 250;
const DISCARD_TOTAL_MS = 10_000;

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

/** Many clients read nothing until they have sent everything, and would see a broken pipe in place of a refusal. */
export async function discardBody(context: Context): Promise<void> {
  const incoming = incomingOf(context);
  if (incoming.complete || incoming.destroyed) return;
  const deadlineMs = Date.now() + DISCARD_TOTAL_MS;
  await new Promise<void>((resolve) => {
    const idle = setTimeout(resolve, DISCARD_IDLE_MS).unref();
    incoming.on("data", () => Date.now() < deadlineMs && idle.refresh());
    incoming.once("close", resolve).resume();
  });
}

/** Past these limits, checking or storing a value would overflow the stack or hold up the gateway. */
function checkExtent(root: unknown): void {
  let level = [root];
  let count = 0;
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_JSON_DEPTH) {
      throw new UserError("invalid", `The request body is nested more than ${MAX_JSON_DEPTH} levels deep.`);
    }
    level = level.flatMap((value) => (typeof value === "object" && value ? Object.values(value) : []));
    count += level.length;
    if (count > MAX_JSON_VALUES) {
      throw new UserError("too_large", `The request body has more than ${MAX_JSON_VALUES} values.`);
    }
  }
}

export function parseJson(bytes: Buffer): unknown {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(bytes).trim() || "{}");
  } catch (error) {
    throw new UserError("invalid", `The request body is not valid JSON: ${messageOf(error)}`);
  }
  checkExtent(value);
  return value;
}

export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new UserError("invalid", problems.join("; "));
}
