import { statusIn, type Trouble } from "../driver/failures.ts";
import type { TurnError } from "./protocol.ts";

/** Codex's names for errors, each with the HTTP status that means the same. */
const STATUSES: [RegExp, number][] = [
  [/^unauthorized$/, 401],
  [/LimitExceeded$/, 429],
  [/^modelNotFound$/, 404],
  [/^contextWindowExceeded$/, 413],
  [/^(serverOverloaded|internalServerError)$|Unavailable$/, 503],
];

function statusOf({ codexErrorInfo: info }: TurnError, text: string): number {
  const named = typeof info === "string" ? STATUSES.find(([name]) => name.test(info))?.[1] : undefined;
  const given = info && typeof info === "object" ? Object.values(info)[0]?.httpStatusCode : undefined;
  const status = named ?? given ?? statusIn(text);
  if (status) return status;
  // A refused request comes as `other`, and so does a broken stream.
  return typeof info === "string" && !/stream|connection|timed out/i.test(text) ? 400 : 500;
}

export function troubleIn(error: TurnError, resetsAtMs = 0): Trouble {
  const text = `${error.message} ${error.additionalDetails ?? ""}`;
  return { status: statusOf(error, text), text, resetsAtMs: resetsAtMs > Date.now() ? resetsAtMs : undefined };
}
