// Other programs' files are read loosely: a value of the wrong kind counts as absent.
import { join } from "node:path";
import { parse as parseEnv } from "dotenv";
import JSON5 from "json5";
import { messageOf, UserError } from "../core/errors.ts";
import { readTextFile } from "../core/files.ts";

export type Data = Record<string, unknown>;

const STRING_COMMENT_OR_LONG_NUMBER =
  /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\/\/[^\n]*|\/\*.*?\*\/|(?<![\w.+-])(-?\d{16,})(?![\w.])/gs;

/** JSON or JSON5. A number too long for a double, such as a Discord id, comes back as text. */
export function parseData(source: string): unknown {
  return JSON5.parse(source.replace(STRING_COMMENT_OR_LONG_NUMBER, (all, digits) => (digits ? `"${digits}"` : all)));
}

export function readData(path: string): unknown {
  try {
    const source = readTextFile(path);
    return source?.trim() ? parseData(source) : undefined;
  } catch (error) {
    throw new UserError("invalid", `${path} cannot be read (${messageOf(error).replace("JSON5: ", "")}).`);
  }
}

export function readEnv(folder: string): Record<string, string | undefined> {
  const entries = Object.entries(parseEnv(readTextFile(join(folder, ".env")) ?? ""));
  return Object.fromEntries(entries.filter(([, value]) => value !== ""));
}

export function object(value: unknown): Data {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Data) : {};
}

export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => object(inner)[key], value);
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function entries(value: unknown): [string, Data][] {
  return Object.entries(object(value)).map(([key, item]) => [key, object(item)]);
}

/** The first of the values that is text or a number. */
export function text(...values: unknown[]): string | undefined {
  const scalars = values.filter((value) => typeof value === "string" || typeof value === "number");
  return scalars.map((value) => String(value).trim()).find(Boolean);
}

/** A list, or text with commas. */
export function texts(value: unknown): string[] {
  return (typeof value === "string" ? value.split(",") : list(value)).flatMap((item) => text(item) ?? []);
}

export function positive(value: unknown, divisor = 1): number | undefined {
  return Number(value) > 0 ? Number(value) / divisor : undefined;
}

export function timeOf(...values: unknown[]): number | undefined {
  const written = text(...values) ?? "";
  return (/^\d+$/.test(written) ? Number(written) : Date.parse(written)) || undefined;
}
