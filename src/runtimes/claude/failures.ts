import { type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { CLAUDE } from "../clis.ts";
import { lostSession, modelFailure, stepLimit } from "../driver/failures.ts";
import type { Result } from "./protocol.ts";

/** What a turn's earlier messages said about an API error. */
export interface Omens {
  /** The CLI's name for the error, such as `rate_limit`. */
  error?: string;
  resetsAtMs?: number;
}

export const LOST_SESSION = /No conversation found|not a (valid )?UUID|requires a valid session/i;

/** The CLI's names for errors, each with the HTTP status that means the same. */
const STATUSES: [RegExp, number][] = [
  [/^(authentication_failed|oauth_|account_on_hold|verification_required|cloud_credential_error)/, 401],
  [/^billing_error$/, 402],
  [/^rate_limit$/, 429],
  [/^model_not_found$/, 404],
];

/** Undefined when the result is a real answer. */
export function resultFailure(result: Result, { error, resetsAtMs }: Omens, launch: Launch) {
  if (!result.is_error && result.num_turns > 0) return undefined;
  const text = result.errors?.join("\n") ?? result.result ?? "";
  if (result.subtype === "error_max_turns") return stepLimit(CLAUDE, launch);
  if (error === "max_output_tokens") {
    return new RuntimeFailure("rejected", "The answer grew past the model's limit: ask for it in smaller parts.");
  }
  if (error || result.api_error_status) {
    const named = STATUSES.find(([name]) => name.test(error ?? ""))?.[1];
    const status = named ?? result.api_error_status ?? (error === "invalid_request" ? 400 : 500);
    return modelFailure(CLAUDE, launch, { status, text, resetsAtMs });
  }
  if (LOST_SESSION.test(text)) return lostSession(CLAUDE, text);
  const message = result.is_error
    ? "Claude Code could not finish this turn: `trunkline daemon logs` has the details."
    : "Claude Code did not pass the message to the model: check the hooks in its settings.";
  return new RuntimeFailure("rejected", message, { cause: text });
}
