// A CLI's own error text can hold paths and keys, so it travels only as a failure's cause.
import { type FailureKind, type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { CliFacts } from "../clis.ts";

/** A failed model call. */
export interface Trouble {
  text: string;
  /** The HTTP status, or the one that means the same. */
  status?: number;
  resetsAtMs?: number;
  /** When the CLI will try again, if it has said. */
  retryInMs?: number;
}

const STATUS_IN_TEXT = /(?:^|^Error: |\(|HTTP |status(?: code)?"?:? ?|code": ?)([45]\d\d)\b/i;
/** Services send these with a plain 400, so the words outrank the status. */
const TELLING_WORDS: [RegExp, number][] = [
  [/API key not valid|API_KEY_INVALID/, 401],
  [/usage.limit|rate.?limit|credit balance|insufficient.quota/i, 429],
  [/context.(length|window|size|limit)|prompt is too long|too many tokens/i, 413],
];
/** For CLIs that give no status. */
const HINTS: [RegExp, number][] = [
  [/quota|too many requests|credits/i, 429],
  [/authenticat|unauthori[sz]ed|api.?key|\b(log|sign)(ged|ed)? ?in\b/i, 401],
  [/model.{0,200}not (found|supported|available)/i, 404],
];
const WAIT = /(?:try again in|retry in|requested) ~?((?:\d[\d.]* ?(?:ms|s|m|h))+)/;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** A shorter pause is the CLI's own back-off, and says nothing of when a limit resets. */
const LONGEST_BACK_OFF_MS = 20_000;

export function statusIn(text: string): number | undefined {
  return Number(STATUS_IN_TEXT.exec(text)?.[1]) || undefined;
}

function statusOf({ text, status = statusIn(text) }: Trouble): number {
  if (status === 401 || status === 403 || status === 429) return status;
  const meantBy = (table: [RegExp, number][]) => table.find(([words]) => words.test(text))?.[1];
  return meantBy(TELLING_WORDS) ?? status ?? meantBy(HINTS) ?? 500;
}

function explain({ title, signIn, keyVariables }: CliFacts, launch: Launch, status: number): [FailureKind, string] {
  if (status === 401 || status === 403) {
    return launch.provider || keyVariables.some((name) => launch.env[name])
      ? ["auth", `${title}'s API key was refused: put a valid one in the gateway's config.`]
      : ["auth", `${title} is signed out: ${signIn} on the gateway's machine.`];
  }
  if (status === 402) return ["quota", `${title}'s account is out of credit: add some, or switch with /runtime.`];
  if (status === 429) {
    return ["quota", `${title} has reached its usage limit: wait for it to reset, or switch with /runtime.`];
  }
  if (status === 404) return ["rejected", `${title} cannot use this model: pick another with /model.`];
  if (status === 413) return ["rejected", "This conversation is too long for the model: use /compact or /new."];
  if (status < 500 && status !== 408) {
    return ["rejected", `${title}'s model rejected the request: change the message, or start over with /new.`];
  }
  return ["transient", `${title}'s model is overloaded or out of reach: try again in a moment.`];
}

function resetTimeOf({ text, resetsAtMs, retryInMs = 0 }: Trouble): number | undefined {
  if (resetsAtMs) return resetsAtMs;
  if (retryInMs > LONGEST_BACK_OFF_MS) return Date.now() + retryInMs;
  const wait = WAIT.exec(text.toLowerCase())?.[1];
  return wait ? Date.now() + durationMsOf(wait) : undefined;
}

/** OpenAI writes durations as `6m0s`. */
export function durationMsOf(text = ""): number {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?) ?(ms|s|m|h)/g)];
  return Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0));
}

export function modelFailure(cli: CliFacts, launch: Launch, trouble: Trouble): RuntimeFailure {
  const [kind, message] = explain(cli, launch, statusOf(trouble));
  const resetsAtMs = kind === "quota" ? resetTimeOf(trouble) : undefined;
  return new RuntimeFailure(kind, message, { cause: trouble.text, resetsAtMs });
}

export function stepLimit({ title }: CliFacts, { maxSteps }: Launch): RuntimeFailure {
  const message = `${title} stopped at its limit of ${plural(maxSteps, "step")}: send /continue to go on.`;
  return new RuntimeFailure("rejected", message);
}

export function lostSession({ title }: CliFacts, cause?: unknown): RuntimeFailure {
  const message = `${title} no longer has this conversation: send the message again to carry on.`;
  return new RuntimeFailure("lost-session", message, { cause });
}

export function notReady({ title }: CliFacts, cause?: unknown): RuntimeFailure {
  const message = `${title} did not get ready: run it in the workspace to see what stops it.`;
  return new RuntimeFailure("crash", message, { cause });
}

export function crash({ title }: CliFacts, cause: unknown): RuntimeFailure {
  const message = `${title} stopped unexpectedly: \`trunkline daemon logs\` has the details.`;
  return new RuntimeFailure("crash", message, { cause });
}

export function tooOld({ title, install }: CliFacts, cause?: unknown): RuntimeFailure {
  const update = install ? `run \`${install}\`` : "update it";
  const message = `This version of ${title} cannot be driven: ${update}, and check the runtime's "args".`;
  return new RuntimeFailure("not-installed", message, { cause });
}
