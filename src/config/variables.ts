// Apart from the config's loader, so that a command which only talks to a running gateway loads no schema.
import { parse as parseEnv } from "dotenv";
import { readTextFile } from "../core/files.ts";
import type { Home } from "./home.ts";

/** Not by Node's own `parseEnv`, which in Node 20 loses the key after an indented comment or a line of spaces. */
export function readEnvFile(home: Pick<Home, "env">): Record<string, string> {
  return parseEnv(readTextFile(home.env) ?? "");
}

/** The process's own environment wins over `.env`, which is never copied into it. */
export function readVariables(home: Home): NodeJS.ProcessEnv {
  return { ...readEnvFile(home), ...process.env };
}

export function readOwnerToken(home: Home): string | undefined {
  const named = process.env.TRUNKLINE_TOKEN || readEnvFile(home).TRUNKLINE_TOKEN;
  return named || readTextFile(home.token)?.trim() || undefined;
}
