import { readTextFile, writeFileAtomically } from "../core/files.ts";
import { newSecret } from "../core/ids.ts";
import type { Home } from "./home.ts";
import { readEnvFile } from "./load.ts";

export function readOwnerToken(home: Home): string | undefined {
  const fromFile = readEnvFile(home);
  return process.env.TRUNKLINE_TOKEN || fromFile.TRUNKLINE_TOKEN || readTextFile(home.token)?.trim() || undefined;
}

export function ensureOwnerToken(home: Home): string {
  let token = readOwnerToken(home);
  if (!token) {
    token = newSecret();
    writeFileAtomically(home.token, `${token}\n`);
  }
  return token;
}
