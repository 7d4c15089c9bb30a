import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const folder = join(homedir(), ".claude", "scripted");

/** The value of `--name value` or `--name=value`. */
export function flag(name) {
  const args = process.argv.flatMap((arg) => (arg.startsWith(`${name}=`) ? [name, arg.slice(name.length + 1)] : arg));
  return args.includes(name) ? args[args.lastIndexOf(name) + 1] : undefined;
}

export function log(entry) {
  const file = process.env.SCRIPTED_CLAUDE_LOG;
  if (file) appendFileSync(file, `${JSON.stringify({ pid: process.pid, ...entry })}\n`);
}

/** How often this home has seen the prompt, this time included. */
export function countAttempt(prompt) {
  const [file, line] = [join(folder, "attempts"), JSON.stringify(prompt)];
  appendFileSync(file, `${line}\n`);
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.filter((each) => each === line).length;
}

const id = flag("--resume") ?? randomUUID();
const file = join(folder, `${id}.json`);

export const session = {
  id,
  history: [],
  modelCalls: 0,
  systemPrompt: undefined,
  hookId: undefined,

  /** False when asked to resume a session that was never saved. */
  load() {
    if (!flag("--resume")) return true;
    if (!existsSync(file)) return false;
    Object.assign(this, JSON.parse(readFileSync(file, "utf8")));
    return true;
  },

  save() {
    const { history, modelCalls, systemPrompt } = this;
    mkdirSync(folder, { recursive: true });
    // Renamed into place, since tests kill this process at random moments.
    writeFileSync(`${file}.new`, JSON.stringify({ history, modelCalls, systemPrompt }));
    renameSync(`${file}.new`, file);
  },

  remember(entry) {
    this.history.push(entry);
    this.save();
  },

  forget: () => rmSync(file),
};
