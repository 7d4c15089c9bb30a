// A CLI's own error text can hold paths and keys, so it travels only as a failure's cause.
import { type FailureKind, type Launch, RuntimeFailure } from "../../core/runtime.ts";

/** What is said about a CLI when something goes wrong. */
export interface CliIdentity {
  /** Its key in the config, which is also its usual command. */
  id: string;
  title: string;
  install: string;
  /** How to sign in, as an instruction. */
  signIn: string;
}

/** A failed model call. `status` is the HTTP status, or the one that means the same. */
export interface ModelTrouble {
  status?: number;
  text: string;
  resetsAtMs?: number;
}

const TOO_LONG = /context.(length|window|size|limit)|prompt is too long|too many tokens/i;
const OUT_OF_QUOTA = /usage.limit|rate.limit|credit balance|insufficient.quota/i;
const WAIT = /(?:try again in|retry in|requested) ~?([\d.]+) ?(ms|s|m|h)/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function explain({ title, signIn }: CliIdentity, launch: Launch, trouble: ModelTrouble): [FailureKind, string] {
  const { status, text } = trouble;
  if (status === 401 || status === 403) {
    return launch.provider
      ? ["auth", `${title}'s API key was refused: put a valid one in the gateway's config.`]
      : ["auth", `${title} is signed out: ${signIn} on the gateway's machine.`];
  }
  if (status === 429 || status === 402 || OUT_OF_QUOTA.test(text)) {
    return ["quota", `${title} has reached its usage limit: wait for it to reset, or switch with /runtime.`];
  }
  if (status === 404) return ["rejected", `${title} cannot use this model: pick another with /model.`];
  if (status === 413 || TOO_LONG.test(text)) {
    return ["rejected", "This conversation is too long for the model: use /compact or /new."];
  }
  if (status && status < 500 && status !== 408) {
    return ["rejected", `${title}'s model rejected the request: change the message, or start over with /new.`];
  }
  return ["transient", `${title}'s model is overloaded or out of reach: try again in a moment.`];
}

function resetTimeIn(text: string): number | undefined {
  const [, amount, unit] = WAIT.exec(text.toLowerCase()) ?? [];
  return unit ? Date.now() + Math.ceil(Number(amount) * (UNIT_MS[unit] ?? 0)) : undefined;
}

export function modelFailure(cli: CliIdentity, launch: Launch, trouble: ModelTrouble): RuntimeFailure {
  const [kind, message] = explain(cli, launch, trouble);
  const resetsAtMs = kind === "quota" ? (trouble.resetsAtMs ?? resetTimeIn(trouble.text)) : undefined;
  return new RuntimeFailure(kind, message, { cause: trouble.text, resetsAtMs });
}

export function lostSession({ title }: CliIdentity, cause?: unknown): RuntimeFailure {
  const message = `${title} no longer has this conversation: send the message again to carry on.`;
  return new RuntimeFailure("lost-session", message, { cause });
}

export function crash({ title }: CliIdentity, cause: unknown): RuntimeFailure {
  const message = `${title} stopped unexpectedly: \`trunkline daemon logs\` has the details.`;
  return new RuntimeFailure("crash", message, { cause });
}

export function tooOld({ title, install }: CliIdentity, cause?: unknown): RuntimeFailure {
  const message = `This version of ${title} cannot be driven: run \`${install}\`, and check the runtime's "args".`;
  return new RuntimeFailure("not-installed", message, { cause });
}
