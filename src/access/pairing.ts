import type { ConfigChange } from "../config/edit.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { UserError } from "../core/errors.ts";
import { newCode } from "../core/ids.ts";
import type { Role } from "../core/principal.ts";
import type { Schema, Store } from "../store/store.ts";
import { listOwners } from "./users.ts";

export const pairingSchema: Schema = {
  name: "pairing",
  steps: [
    `CREATE TABLE pairing_requests (
      code TEXT PRIMARY KEY,
      identity TEXT NOT NULL UNIQUE,
      displayName TEXT NOT NULL,
      address TEXT NOT NULL,
      expiresAtMs INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE used_user_ids (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID`,
  ],
};

const REQUEST_LIFETIME_MS = 3_600_000;
/** So that strangers cannot flood the owners with requests. */
const MAX_OPEN_REQUESTS = 10;

export interface Stranger {
  identity: string;
  displayName: string;
  /** Their private chat. */
  address: string;
}

export interface PairingRequest extends Stranger {
  code: string;
  expiresAtMs: number;
}

/** How people get onto the list of users: by an owner's approval, or for the first owner, by a code from the terminal. */
export class Pairing {
  readonly #store: Store;
  readonly #config: LiveConfig;
  /** 49 bits, new with every start. */
  #ownerCode = newCode(10);

  constructor(store: Store, config: LiveConfig) {
    this.#store = store;
    this.#config = config;
    this.#noteUserIds();
    config.onReload(() => this.#noteUserIds());
  }

  /** Undefined once an owner can be reached in a chat. */
  get ownerCode(): string | undefined {
    const paired = listOwners(this.#config.current).some(([, owner]) => owner.ids.length > 0);
    return paired ? undefined : this.#ownerCode;
  }

  /** Makes the sender the first owner if their text holds the code, and returns their user id. */
  claimOwner(stranger: Stranger, text: string): string | undefined {
    const typed = text.replace(/^\s*\/(pair|start)\b/i, "").replace(/[\s-]/g, "");
    if (typed.toUpperCase() !== this.ownerCode) return undefined;
    const [listedOwner] = listOwners(this.#config.current)[0] ?? [];
    const id = this.#addUser(stranger, "owner", listedOwner);
    this.#ownerCode = newCode(10);
    return id;
  }

  /** Undefined if they have an open request already, or too many others have. */
  request({ identity, displayName, address }: Stranger): PairingRequest | undefined {
    this.#store.run("DELETE FROM pairing_requests WHERE expiresAtMs <= ?", Date.now());
    const open = this.list();
    if (open.length >= MAX_OPEN_REQUESTS || open.some((other) => other.identity === identity)) return undefined;
    const request = {
      code: newCode(6),
      identity,
      displayName,
      address,
      expiresAtMs: Date.now() + REQUEST_LIFETIME_MS,
    };
    const sql = "INSERT INTO pairing_requests VALUES (@code, @identity, @displayName, @address, @expiresAtMs)";
    this.#store.run(sql, request);
    return request;
  }

  list(): PairingRequest[] {
    return this.#store.all("SELECT * FROM pairing_requests WHERE expiresAtMs > ? ORDER BY expiresAtMs", Date.now());
  }

  /** Naming an existing user links the identity to them, and leaves their role as it is. */
  approve(code: string, as: { role?: Role; user?: string } = {}): PairingRequest & { user: string } {
    const request = this.list().find((open) => open.code === code.toUpperCase());
    if (!request) throw new UserError("not_found", "That pairing code is unknown or has expired.");
    return { ...request, user: this.#addUser(request, as.role ?? "member", as.user) };
  }

  #noteUserIds(): void {
    const ids = JSON.stringify([...this.#config.current.users.keys()]);
    this.#store.run("INSERT OR IGNORE INTO used_user_ids SELECT value FROM json_each(?)", ids);
  }

  /** A key that no user has or had, so a display name never leads into someone else's conversations and rules. */
  #freeUserId(displayName: string): string {
    const letters = displayName.normalize("NFKD").toLowerCase();
    const stem = letters.replace(/[^a-z0-9]/g, "").slice(0, 24) || "user";
    let id = stem;
    for (let suffix = 2; this.#store.get("SELECT 1 FROM used_user_ids WHERE id = ?", id); suffix++) id = stem + suffix;
    return id;
  }

  #addUser({ identity, displayName }: Stranger, role: Role, chosenId?: string): string {
    const config = this.#config.current;
    const id = chosenId ?? this.#freeUserId(displayName);
    const change: ConfigChange = config.users.has(id)
      ? { path: ["users", id, "ids", -1], value: identity }
      : { path: ["users", id], value: { role, ids: [identity] } };
    this.#config.edit([change]);
    this.#store.run("DELETE FROM pairing_requests WHERE identity = ?", identity);
    return id;
  }
}
