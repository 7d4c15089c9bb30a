// Apart from the config's loader, so that a command which only talks to a running gateway loads no schema.
import { parse } from "dotenv";
import { readTextFile } from "../core/files.ts";
import type { Home } from "./home.ts";
import { readSettingsFile } from "./settings-file.ts";

const HASH_INSIDE_A_WORD = /(?<=[^\s"'`])#/g;

/**
 * As in a shell, a `#` inside a word begins no comment, where dotenv alone would cut a password short. Node's own
 * `parseEnv` is no choice: in Node 20 it loses the key after an indented comment or a line of spaces.
 */
export function parseEnv(text: string): Record<string, string> {
  const entries = Object.entries(parse(text.replace(HASH_INSIDE_A_WORD, "\0")));
  return Object.fromEntries(entries.map(([name, value]) => [name, value.replaceAll("\0", "#")]));
}

export function readEnvFile(home: Pick<Home, "env">): Record<string, string> {
  return parseEnv(readSettingsFile(home.env) ?? "");
}

/** The process's own environment wins over `.env`, which is never copied into it. */
export function readVariables(home: Home): NodeJS.ProcessEnv {
  return { ...readEnvFile(home), ...process.env };
}

export function readOwnerToken(home: Home): string | undefined {
  const named = process.env.TRUNKLINE_TOKEN || readEnvFile(home).TRUNKLINE_TOKEN;
  return named || readTextFile(home.token)?.trim() || undefined;
}
