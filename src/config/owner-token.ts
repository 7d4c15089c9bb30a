import { UserError } from "../core/errors.ts";
import { writeFileAtomically } from "../core/files.ts";
import { newSecret } from "../core/ids.ts";
import type { Home } from "./home.ts";
import { readOwnerToken } from "./variables.ts";

/** Wrong guesses never lock the owner out, so length is what stands against them. */
export const MIN_TOKEN_CHARS = 16;

export function ensureOwnerToken(home: Home): string {
  let token = readOwnerToken(home);
  if (!token) {
    token = newSecret();
    writeFileAtomically(home.token, `${token}\n`);
  }
  if (token.length < MIN_TOKEN_CHARS) {
    throw new UserError(
      "invalid",
      `The owner's token is short enough to guess. Set TRUNKLINE_TOKEN to ${MIN_TOKEN_CHARS} or more random characters, or remove it to have one generated.`,
    );
  }
  return token;
}
