// Each adapter explains its library's errors once. Sending, receiving and downloading all act on that explanation.
import type { Channel, SendResult } from "../core/channel.ts";
import { systemCode, UserError } from "../core/errors.ts";

interface Facts {
  /** `refused`: this call will never work. `fatal`: nothing on this account will, until a person acts. */
  verdict?: "passing" | "refused" | "fatal";
  /** Where the network is not the likely cause. */
  remedy?: string;
  retryAfterMs?: number;
  status?: number;
}

/** Its message is safe to show and to log. It keeps no `cause`, since a library's error can hold the token. */
export class Failure extends UserError {
  readonly facts: Facts;

  constructor(what: string, facts: Facts = {}) {
    super("unavailable", facts.remedy ? `${what}: ${facts.remedy}.` : `${what}.`);
    this.facts = facts;
  }
}

export type Explain = (error: unknown) => Failure;

export function answered(platform: string, status: number, facts?: Facts & { detail?: string }): Failure {
  const isRefusal = status >= 300 && status < 500 && ![408, 423, 429].includes(status);
  const what = `${platform} answered ${status}${facts?.detail ? ` (${facts.detail})` : ""}`;
  return new Failure(what, { status, verdict: isRefusal ? "refused" : "passing", ...facts });
}

export function unanswered(platform: string, error?: unknown): Failure {
  const code = systemCode(error) ?? systemCode((error as Error | undefined)?.cause);
  return new Failure(`${platform} did not answer${typeof code === "string" ? ` (${code})` : ""}`);
}

export function hasStatus(error: unknown, ...statuses: number[]): error is Failure {
  return error instanceof Failure && statuses.includes(error.facts.status ?? 0);
}

/** For a `catch`: makes these answers `undefined`. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

/** The half of a channel that writes. */
export type Sender = Omit<Channel, "start" | "stop" | "health">;

/** Makes one attempt at a call that gives a message's id. Waiting and trying again are the outbox's job. */
export async function attempt(explain: Explain, call: () => Promise<string | number | undefined>): Promise<SendResult> {
  try {
    return { status: "sent", messageId: String((await call()) ?? "") };
  } catch (error) {
    const { message: reason, facts } = error instanceof Failure ? error : explain(error);
    if (facts.verdict === "refused" || facts.verdict === "fatal") return { status: "refused", reason };
    if (facts.status === 429) return { status: "throttled", retryAfterMs: facts.retryAfterMs ?? 0 };
    return { status: "unknown", reason };
  }
}
