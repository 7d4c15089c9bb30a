import type { Launch, RuntimeFailure } from "../../core/runtime.ts";
import { type CliIdentity, modelFailure } from "../driver/failures.ts";
import type { TurnError } from "./protocol.ts";

export const CODEX: CliIdentity = {
  id: "codex",
  title: "Codex",
  install: "npm install -g @openai/codex",
  signIn: "run `codex login`",
};

/** Codex's names for errors, each with the HTTP status that means the same. */
const STATUSES: [RegExp, number][] = [
  [/^unauthorized$/, 401],
  [/LimitExceeded$/, 429],
  [/^modelNotFound$/, 404],
  [/^contextWindowExceeded$/, 413],
  [/^(serverOverloaded|internalServerError)$|Unavailable$/, 503],
];

function statusOf({ codexErrorInfo: info }: TurnError, text: string): number | undefined {
  const named = typeof info === "string" ? STATUSES.find(([name]) => name.test(info))?.[1] : undefined;
  const given = info && typeof info === "object" ? Object.values(info)[0]?.httpStatusCode : undefined;
  const status = named ?? given ?? Number(/\bstatus:? (\d{3})\b/.exec(text)?.[1]);
  if (status) return status;
  // A refused request comes as `other`, and so does a broken stream.
  return typeof info === "string" && !/stream|connection|timed out/i.test(text) ? 400 : undefined;
}

export function turnFailure(error: TurnError, launch: Launch, resetsAtMs?: number): RuntimeFailure {
  const text = `${error.message} ${error.additionalDetails ?? ""}`;
  return modelFailure(CODEX, launch, { status: statusOf(error, text), text, resetsAtMs });
}
