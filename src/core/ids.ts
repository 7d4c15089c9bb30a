import { createHash, randomBytes, randomInt } from "node:crypto";

/** No 0, 1, I, L, O or U: these are read aloud and typed on phones. */
const CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ";

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(9).toString("hex")}`;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

export function newCode(length: number): string {
  return Array.from({ length }, () => CODE_ALPHABET[randomInt(CODE_ALPHABET.length)]).join("");
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
