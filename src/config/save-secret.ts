import { isDeepStrictEqual } from "node:util";
import { parse as parseEnv } from "dotenv";
import { UserError } from "../core/errors.ts";
import { readTextFile, writeFileAtomically } from "../core/files.ts";
import type { Home } from "./home.ts";

const QUOTES = ["", "'", '"', "`"];

/** Sets one variable in `.env` and keeps the rest of the file. Returns the `${NAME}` to write in the config. */
export function saveSecret(home: Home, name: string, value: string): string {
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    throw new UserError("invalid", `"${name}" cannot name a variable. Use letters, digits and _, and no digit first.`);
  }
  if ((process.env[name] ?? value) !== value) {
    throw new UserError("conflict", `${name} is set in the environment, which wins over .env. Change it there.`);
  }
  const text = readTextFile(home.env) ?? "";
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const ended = text === "" || text.endsWith("\n") ? text : text + newline;
  const oldLine = new RegExp(`^([ \\t]*(?:export[ \\t]+)?)${name}[ \\t]*=.*`, "gm");
  const drafts = QUOTES.flatMap((quote) => {
    const line = `${name}=${quote}${value}${quote}`;
    return [ended.replace(oldLine, (_old, prefix) => prefix + line), ended + line + newline];
  });
  // The format has no escapes, so the parser says which spelling reads back, with every other variable as it was.
  const wanted = { ...parseEnv(text), [name]: value };
  const draft = drafts.find((candidate) => isDeepStrictEqual({ ...parseEnv(candidate) }, wanted));
  if (!draft) throw new UserError("invalid", `.env cannot hold this value of ${name}. Set it in the environment.`);
  writeFileAtomically(home.env, draft);
  return `\${${name}}`;
}
