import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";

export interface Schema {
  type?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface OfferedTool {
  name: string;
  schema?: Schema;
}

/** One piece of a conversation, whichever API carried it. */
export interface Line {
  from: "user" | "model" | "tool";
  text: string;
}

export interface Conversation {
  lines: Line[];
  tools: OfferedTool[];
}

export interface ScriptedCall {
  name: string;
  input: unknown;
}

/** The model either calls one tool or speaks. */
export interface Reply {
  call?: ScriptedCall;
  pieces: AsyncIterable<string> | string[];
}

interface Exchange<Body> {
  path: string;
  body: Body;
  response: ServerResponse;
}

/** One vendor's API. */
export interface Wire<Body = unknown> {
  route: RegExp;
  read(body: Body): Conversation;
  write(reply: Reply, exchange: Exchange<Body>): Promise<void>;
}

export type Content = string | { text?: string }[] | null | undefined;

/** What every answer claims to have cost. */
export const TOKENS = { input: 100, output: 10, total: 110 };

function textsIn(content: Content): string[] {
  return typeof content === "string" ? [content] : (content ?? []).map((part) => part.text ?? "");
}

export function userLines(content: Content): Line[] {
  return textsIn(content).map((text) => ({ from: "user", text }));
}

export function toolLine(content: Content): Line {
  return { from: "tool", text: textsIn(content).join("\n") };
}

export const MODEL_LINE: Line = { from: "model", text: "" };

export async function joined(reply: Reply): Promise<string> {
  let text = "";
  for await (const piece of reply.pieces) text += piece;
  return text;
}

export function uniqueId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "").slice(0, 20)}`;
}

export function sendJson(response: ServerResponse, value: unknown, status = 200): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

export function sendEvent(response: ServerResponse, data: object | "[DONE]", name?: string): void {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  const label = name ? `event: ${name}\n` : "";
  response.write(`${label}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
}
