// An agent's own error text can hold paths and keys, so it travels only as a failure's cause.
import { existsSync } from "node:fs";
import { RequestError, type StopReason } from "@agentclientprotocol/sdk";
import { systemCode } from "../../core/errors.ts";
import { type FailureKind, type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { Profile, Trouble } from "./profile.ts";

const AUTH_REQUIRED = -32000;
const STATUS_IN_TEXT = /(?:^Error: |HTTP |status(?: code)?"?:? ?|code": ?)([45]\d\d)\b/i;
/** For agents that give no status. The first that matches counts. */
const STATUS_BY_WORDS: [RegExp, number][] = [
  [/rate.?limit|quota|usage limit|too many requests|credits/i, 429],
  [/authenticat|unauthori[sz]ed|api.?key|(log|sign)(ged|ed)? ?in\b/i, 401],
  [/model.*(not found|not supported|not available)/i, 404],
  [/too long|context (length|window)/i, 413],
];

function statusOf({ status, text }: Trouble): number | undefined {
  // Google answers a bad key with a 400.
  if (/API key not valid|API_KEY_INVALID/.test(text)) return 401;
  const written = Number(STATUS_IN_TEXT.exec(text)?.[1]);
  return status || written || STATUS_BY_WORDS.find(([words]) => words.test(text))?.[1];
}

function explain(status: number, { title, signIn }: Profile, launch: Launch): [FailureKind, string] {
  if (status === 401 || status === 403) {
    return launch.provider
      ? ["auth", `${title}'s API key was refused: put a valid one in the gateway's config.`]
      : ["auth", `${title} is signed out: ${signIn} on the gateway's machine.`];
  }
  if (status === 402 || status === 429) {
    return ["quota", `${title} has reached its usage limit: wait for it to reset, or switch with /runtime.`];
  }
  if (status === 404) return ["rejected", `${title} cannot use this model: pick another with /model.`];
  if (status === 413) return ["rejected", "This conversation is too long for the model: use /compact or /new."];
  if (status < 500 && status !== 408) {
    return ["rejected", `${title}'s service rejected the request: change the message, or start over with /new.`];
  }
  return ["transient", `${title}'s service is overloaded or out of reach: try again in a moment.`];
}

export function troubleIn(error: unknown): Trouble {
  if (!(error instanceof RequestError)) return { text: String(error) };
  const text = `${error.message} ${JSON.stringify(error.data) ?? ""}`;
  if (error.code === AUTH_REQUIRED) return { text, status: 401 };
  // Gemini puts the HTTP status where the JSON-RPC code belongs.
  return { text, status: error.code >= 400 ? error.code : undefined };
}

export function modelFailure(trouble: Trouble, profile: Profile, launch: Launch): RuntimeFailure {
  const [kind, message] = explain(statusOf(trouble) ?? 500, profile, launch);
  // A few seconds are the CLI's own back-off, and say nothing of when the limit resets.
  const resets = kind === "quota" && (trouble.retryInMs ?? 0) > 20_000;
  const resetsAtMs = resets ? Date.now() + Number(trouble.retryInMs) : undefined;
  return new RuntimeFailure(kind, message, { cause: trouble.text, resetsAtMs });
}

export function stepLimit({ title }: Profile, { maxSteps }: Launch): RuntimeFailure {
  const message = `${title} stopped at its limit of ${plural(maxSteps, "step")}: send /continue to go on.`;
  return new RuntimeFailure("rejected", message);
}

export function stopFailure(reason: StopReason, { title }: Profile): RuntimeFailure | undefined {
  if (reason === "end_turn") return undefined;
  const messages: Record<string, string> = {
    max_tokens: "The conversation or the answer grew past the model's limit: use /compact or /new.",
    refusal: `${title} declined to answer: change the message, or start over with /new.`,
  };
  const message = messages[reason] ?? `${title} stopped before it finished: send /continue to go on.`;
  return new RuntimeFailure("rejected", message, { cause: reason });
}

export function spawnFailure(cause: unknown, { title }: Profile, launch: Launch): RuntimeFailure {
  // A missing folder gives the same error code as a missing program.
  if (!existsSync(launch.workspace)) {
    const message = 'The agent\'s workspace folder does not exist: create it, or correct "workspace" in the config.';
    return new RuntimeFailure("rejected", message, { cause });
  }
  if (systemCode(cause) === "ENOENT" || systemCode(cause) === "EACCES") {
    const message = `${title} is not installed: install it, or set the runtime's "command" to where it is.`;
    return new RuntimeFailure("not-installed", message, { cause });
  }
  const message = `${title} could not be started: check that the machine has memory to spare.`;
  return new RuntimeFailure("crash", message, { cause });
}
