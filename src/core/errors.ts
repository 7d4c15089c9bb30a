export type ErrorCode =
  "invalid" | "unauthorized" | "forbidden" | "not_found" | "conflict" | "too_large" | "rate_limited" | "unavailable";

/** A refusal whose message is written for people: it names the cause and, where there is one, the fix. */
export class UserError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** What a person may be shown. Any other error's text can hold paths or secrets, and belongs in the log. */
export function publicMessage(error: unknown): string {
  if (error instanceof UserError) return error.message;
  if (["SQLITE_FULL", "ENOSPC"].includes(systemCode(error) ?? ""))
    return "The gateway's disk is full. Free some space.";
  return "Something went wrong inside the gateway. `trunkline daemon logs` has the details.";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
