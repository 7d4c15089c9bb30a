// The CLI's own error text can hold paths and keys, so it travels only as a failure's cause.
import { type FailureKind, type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { LinesEnd } from "../process/json-lines.ts";
import type { Result } from "./protocol.ts";

export interface ApiTrouble {
  /** The CLI's name for the error, such as `rate_limit`. */
  error?: string;
  status?: number | null;
  text?: string;
  resetsAtMs?: number;
}

const LOST_SESSION = /No conversation found|not a (valid )?UUID|requires a valid session/i;
const AUTH_ERRORS = /^(authentication_failed|oauth_|account_on_hold|verification_required|cloud_credential_error)/;

function explain({ error = "", status, text = "" }: ApiTrouble, launch: Launch): [FailureKind, string] {
  if (AUTH_ERRORS.test(error) || status === 401 || status === 403) {
    return launch.provider || launch.env.ANTHROPIC_API_KEY
      ? ["auth", "Claude Code's API key was refused: put a valid one in the gateway's config."]
      : ["auth", "Claude Code is signed out: run `claude auth login` on the gateway's machine."];
  }
  if (error === "billing_error" || status === 402) {
    return ["quota", "Claude's account is out of credit: add some, or switch with /runtime."];
  }
  if (error === "rate_limit" || status === 429) {
    return ["quota", "Claude has reached its usage limit: wait for it to reset, or switch with /runtime."];
  }
  if (error === "model_not_found" || status === 404) {
    return ["rejected", "Claude Code cannot use this model: pick another with /model."];
  }
  if (status === 413 || /prompt is too long/i.test(text)) {
    return ["rejected", "This conversation is too long for the model: use /compact or /new."];
  }
  if (error === "max_output_tokens") {
    return ["rejected", "The answer grew past the model's limit: ask for it in smaller parts."];
  }
  if (status ? status < 500 && status !== 408 : error === "invalid_request") {
    return ["rejected", "Claude's service rejected the request: change the message, or start over with /new."];
  }
  return ["transient", "Claude's service is overloaded or out of reach: try again in a moment."];
}

export function apiFailure(trouble: ApiTrouble, launch: Launch): RuntimeFailure {
  const [kind, message] = explain(trouble, launch);
  const resetsAtMs = kind === "quota" ? trouble.resetsAtMs : undefined;
  return new RuntimeFailure(kind, message, { cause: trouble.text, resetsAtMs });
}

/** Undefined when the result is a real answer. `seen` is what the turn's earlier messages said about an API error. */
export function resultFailure(result: Result, seen: ApiTrouble, launch: Launch): RuntimeFailure | undefined {
  if (!result.is_error && result.num_turns > 0) return undefined;
  const cause = result.errors?.join("\n") ?? result.result ?? "";
  if (result.subtype === "error_max_turns") {
    const message = `Claude Code stopped at its limit of ${plural(launch.maxSteps, "step")}: send /continue to go on.`;
    return new RuntimeFailure("rejected", message);
  }
  if (seen.error || result.api_error_status) {
    return apiFailure({ ...seen, status: result.api_error_status, text: cause }, launch);
  }
  if (LOST_SESSION.test(cause)) return lostSession(cause);
  const message = result.is_error
    ? "Claude Code could not finish this turn: `trunkline daemon logs` has the details."
    : "Claude Code did not pass the message to the model: check the hooks in its settings.";
  return new RuntimeFailure("rejected", message, { cause });
}

export function exitFailure(end: LinesEnd): RuntimeFailure {
  if (LOST_SESSION.test(end.stderrTail)) return lostSession(end);
  if (/unknown option/.test(end.stderrTail)) {
    const message = "Claude Code refused an option: run `claude update`, and check the runtime's `args`.";
    return new RuntimeFailure("not-installed", message, { cause: end });
  }
  const message = "Claude Code stopped unexpectedly: `trunkline daemon logs` has the details.";
  return new RuntimeFailure("crash", message, { cause: end });
}

function lostSession(cause: unknown): RuntimeFailure {
  const message = "Claude Code no longer has this conversation: send the message again to carry on.";
  return new RuntimeFailure("lost-session", message, { cause });
}
