import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { z } from "zod";
import { messageOf, UserError } from "../core/errors.ts";
import { parseBoundedJson } from "../core/json.ts";

const MAX_BODY_BYTES = 4 * 2 ** 20;
/** Of the bodies of one user's open requests, or of all strangers' together. */
const MAX_HELD_BYTES = 64 * 2 ** 20;
/** So small a body is always read, or a stranger's uploads could shut out webhooks and sign-in. */
const SMALL_BODY_BYTES = 128 * 2 ** 10;
const DISCARD_IDLE_MS = 250;
const DISCARD_TOTAL_MS = 10_000;

const heldBytes = new Map<string, number>();
const releases = new WeakMap<Context, () => void>();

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
  const held = () => heldBytes.get(caller) ?? 0;
  const chunks: Buffer[] = [];
  let size = 0;
  const release = () => heldBytes.set(caller, held() - size);
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      heldBytes.set(caller, held() + chunk.length);
      if (size > maxBytes) throw tooLarge();
      if (size > SMALL_BODY_BYTES && held() > MAX_HELD_BYTES) {
        throw new UserError("rate_limited", "Too many large requests are open at once. Send fewer at a time.");
      }
      chunks.push(chunk);
    }
  } catch (error) {
    release();
    throw error;
  }
  releases.set(context, release);
  return Buffer.concat(chunks);
}

/** A request keeps its body in memory for as long as it waits for a turn, or streams one. */
export function releaseBody(context: Context, { isStreaming }: { isStreaming: boolean }): void {
  const release = releases.get(context);
  if (release && isStreaming) finished(outgoingOf(context), release);
  else release?.();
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

export function parseJson(bytes: Buffer): unknown {
  try {
    return parseBoundedJson(new TextDecoder().decode(bytes).trim() || "{}");
  } catch (error) {
    if (error instanceof UserError) throw error;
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
