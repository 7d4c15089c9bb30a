import type { ConfigSource } from "../config/config.ts";
import { digest, newId, newSecret } from "../core/ids.ts";
import type { Principal } from "../core/principal.ts";
import type { Schema, Store } from "../store/store.ts";
import { firstOwner, principalOf } from "./users.ts";

export const tokenSchema: Schema = {
  name: "tokens",
  steps: [
    `CREATE TABLE tokens (
      id TEXT PRIMARY KEY,
      hash TEXT NOT NULL UNIQUE,
      kind TEXT NOT NULL,
      user TEXT NOT NULL,
      label TEXT NOT NULL,
      createdAtMs INTEGER NOT NULL,
      expiresAtMs INTEGER
    ) STRICT`,
  ],
};

/** A script's or a peer's bearer token, a browser's cookie, or the one-time link that is traded for a cookie. */
type TokenKind = "api" | "peer" | "cookie" | "link";

export const TOKEN_LIFETIME_MS = {
  api: undefined,
  peer: undefined,
  cookie: 30 * 86_400_000,
  link: 5 * 60_000,
} as const;

export interface TokenRecord {
  id: string;
  kind: TokenKind;
  user: string;
  label: string;
  createdAtMs: number;
  expiresAtMs: number | null;
}

const UNEXPIRED = "(expiresAtMs IS NULL OR expiresAtMs > ?)";

/** Only hashes are stored, so a copy of the database signs nobody in. */
export class Tokens {
  readonly #store: Store;
  readonly #config: ConfigSource;
  readonly #ownerHash: string;

  constructor(store: Store, config: ConfigSource, ownerToken: string) {
    this.#store = store;
    this.#config = config;
    this.#ownerHash = digest(ownerToken);
  }

  issue(kind: TokenKind, user: string, label = ""): { id: string; secret: string } {
    const token = { id: newId("tok"), secret: newSecret() };
    const nowMs = Date.now();
    const lifetimeMs = TOKEN_LIFETIME_MS[kind];
    const values = [token.id, digest(token.secret), kind, user, label, nowMs, lifetimeMs ? nowMs + lifetimeMs : null];
    this.#store.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
    return token;
  }

  /** The holder's rights as they are now. */
  verify(kind: TokenKind, secret: string): Principal | undefined {
    const hash = digest(secret);
    if (kind === "api" && hash === this.#ownerHash) return firstOwner(this.#config.current);
    const sql = `SELECT user FROM tokens WHERE hash = ? AND kind = ? AND ${UNEXPIRED}`;
    const row = this.#store.get<{ user: string }>(sql, hash, kind, Date.now());
    return row && principalOf(this.#config.current, row.user);
  }

  discard(secret: string): void {
    this.#store.run("DELETE FROM tokens WHERE hash = ?", digest(secret));
  }

  list(): TokenRecord[] {
    const columns = "id, kind, user, label, createdAtMs, expiresAtMs";
    const sql = `SELECT ${columns} FROM tokens WHERE kind != 'link' AND ${UNEXPIRED} ORDER BY createdAtMs`;
    return this.#store.all(sql, Date.now());
  }

  revoke(id: string): boolean {
    return this.#store.run("DELETE FROM tokens WHERE id = ?", id).changes > 0;
  }

  /** Also drops the tokens of removed users, which a new user of the same name must not inherit. */
  prune(): void {
    const users = JSON.stringify([...this.#config.current.users.keys()]);
    const removed = "instr(user, ':') = 0 AND user NOT IN (SELECT value FROM json_each(?))";
    this.#store.run(`DELETE FROM tokens WHERE expiresAtMs <= ? OR (${removed})`, Date.now(), users);
  }
}
