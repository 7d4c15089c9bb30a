import { UserError } from "./errors.ts";

const MAX_JSON_DEPTH = 64;
const MAX_JSON_VALUES = 50_000;

/** Measured on the text, since a few megabytes of brackets parse into hundreds. */
function checkExtent(json: string): void {
  let depth = 0;
  let values = 0;
  let isInString = false;
  for (let index = 0; index < json.length; index++) {
    const char = json[index];
    if (char === "\\") index++;
    if (char === '"') isInString = !isInString;
    if (isInString) continue;
    const opens = char === "[" || char === "{";
    if (char === "]" || char === "}") depth--;
    if (opens && ++depth > MAX_JSON_DEPTH) {
      throw new UserError("invalid", `The request body is nested more than ${MAX_JSON_DEPTH} levels deep.`);
    }
    if ((opens || char === ",") && ++values > MAX_JSON_VALUES) {
      throw new UserError("too_large", `The request body has more than ${MAX_JSON_VALUES} values.`);
    }
  }
}

/** For a request's body. Past a limit it throws a `UserError`, and otherwise does as `JSON.parse`. */
export function parseBoundedJson(json: string): unknown {
  if (/^\s*[[{]/.test(json)) checkExtent(json);
  return JSON.parse(json);
}
