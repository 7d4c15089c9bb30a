import type { Principal } from "../../core/principal.ts";
import type { Schema, Store } from "../../store/store.ts";

export const approvalSchema: Schema = {
  name: "approvals",
  steps: [
    `CREATE TABLE approvals (
      id TEXT PRIMARY KEY,
      request TEXT NOT NULL,
      answer TEXT,
      answeredBy TEXT,
      createdAtMs INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX approvals_open ON approvals (id) WHERE answer IS NULL`,
  ],
};

export const DECISIONS = ["allow", "turn", "always", "deny"] as const;
export type ApprovalDecision = (typeof DECISIONS)[number];

interface RequestBase {
  id: string;
  turnId: string;
  sessionId: string;
  scope: string;
  agent: string;
  /** The turn's sender. */
  user: string;
  /** Whether the sender may answer. An owner always may. */
  senderDecides: boolean;
  /** The chats that were shown the card. */
  addresses: string[];
  expiresAtMs: number;
}

export interface ToolRequest extends RequestBase {
  kind: "tool";
  tool: string;
  /** The whole command, path or address. */
  summary: string;
  preview?: string;
  reason: string;
  /** What "Always allow" saves. */
  rules: string[];
}

export interface QuestionRequest extends RequestBase {
  kind: "question";
  text: string;
  options: string[];
}

export type OpenRequest = ToolRequest | QuestionRequest;

export function mayAnswer(principal: Principal, request: OpenRequest): boolean {
  if (principal.role === "owner") return true;
  return principal.id === request.user && request.senderDecides && (request.kind === "question" || principal.trusted);
}

/** The stored trail of who was asked what, and who answered. */
export class ApprovalRecords {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  insert(request: OpenRequest): void {
    const sql = "INSERT INTO approvals (id, request, createdAtMs) VALUES (?, ?, ?)";
    this.#store.run(sql, request.id, JSON.stringify(request), Date.now());
  }

  close(id: string, answer: string, by: string | undefined): void {
    this.#store.run("UPDATE approvals SET answer = ?, answeredBy = ? WHERE id = ?", answer, by, id);
  }

  has(id: string): boolean {
    return this.#store.get("SELECT 1 FROM approvals WHERE id = ?", id) !== undefined;
  }

  unanswered(): OpenRequest[] {
    const rows = this.#store.all<{ request: string }>("SELECT request FROM approvals WHERE answer IS NULL");
    return rows.map(({ request }) => JSON.parse(request));
  }

  prune(beforeMs: number): void {
    this.#store.run("DELETE FROM approvals WHERE answer IS NOT NULL AND createdAtMs < ?", beforeMs);
  }
}
