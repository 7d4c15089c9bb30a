import type { IncomingMessage, ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { z } from "zod";
import { messageOf, UserError } from "../core/errors.ts";

const MAX_BODY_BYTES = 4 * 2 ** 20;
/** Of the bodies that are still arriving from one user, or from all strangers together. */
const MAX_ARRIVING_BYTES = 64 * 2 ** 20;
/** So small a body is always read, or a stranger's uploads could shut out webhooks and sign-in. */
const SMALL_BODY_BYTES = 128 * 2 ** 10;
const MAX_JSON_DEPTH = 64;
const MAX_JSON_VALUES = 50_000;
const DISCARD_IDLE_MS = 250;
const DISCARD_TOTAL_MS = 10_000;

const arrivingBytes = new Map<string, number>();

export function incomingOf(context: Context): IncomingMessage {
  return (context.env as HttpBindings).incoming;
}

export function outgoingOf(context: Context): ServerResponse {
  return (context.env as HttpBindings).outgoing;
}

/** Refuses as soon as the limit is passed, without holding the rest. */
export async function readBody(context: Context, maxBytes = MAX_BODY_BYTES): Promise<Buffer> {
  const incoming = incomingOf(context);
  const tooLarge = () =>
    new UserError("too_large", `The request body is larger than ${Math.round(maxBytes / 1024)} kB.`);
  if (Number(incoming.headers["content-length"]) > maxBytes) throw tooLarge();
  const caller = context.get("caller")?.id ?? "";
  const held = () => arrivingBytes.get(caller) ?? 0;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      arrivingBytes.set(caller, held() + chunk.length);
      if (size > maxBytes) throw tooLarge();
      if (size > SMALL_BODY_BYTES && held() > MAX_ARRIVING_BYTES) {
        throw new UserError("rate_limited", "Too many large requests are arriving at once. Send fewer at a time.");
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } finally {
    arrivingBytes.set(caller, held() - size);
  }
}

/** Many clients read nothing until they have sent everything, and would see a broken pipe in place of a refusal. */
export async function discardBody(context: Context): Promise<void> {
  const incoming = incomingOf(context);
  if (incoming.complete || incoming.destroyed) return;
  const deadlineMs = performance.now() + DISCARD_TOTAL_MS;
  await new Promise<void>((resolve) => {
    const idle = setTimeout(resolve, DISCARD_IDLE_MS).unref();
    incoming.on("data", () => performance.now() < deadlineMs && idle.refresh());
    incoming.once("close", resolve).resume();
  });
}

/** Measured on the text, since a few megabytes of brackets parse into hundreds. */
function checkExtent(json: string): void {
  let depth = 0;
  let values = 0;
  let isInString = false;
  for (let index = 0; index < json.length; index++) {
    const char = json[index];
    if (char === "\\") index++;
    if (char === '"') isInString = !isInString;
    if (isInString) continue;
    const opens = char === "[" || char === "{";
    if (char === "]" || char === "}") depth--;
    if (opens && ++depth > MAX_JSON_DEPTH) {
      throw new UserError("invalid", `The request body is nested more than ${MAX_JSON_DEPTH} levels deep.`);
    }
    if ((opens || char === ",") && ++values > MAX_JSON_VALUES) {
      throw new UserError("too_large", `The request body has more than ${MAX_JSON_VALUES} values.`);
    }
  }
}

export function parseJson(bytes: Buffer): unknown {
  const json = new TextDecoder().decode(bytes).trim() || "{}";
  checkExtent(json);
  try {
    return JSON.parse(json);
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
