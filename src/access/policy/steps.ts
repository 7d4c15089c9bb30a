import { resolve } from "node:path";
import { type Command, type PipelineNode, parse, type Redirection, type Statement } from "unbash";
import { realPath } from "./paths.ts";
import { type Argument, isGlob, readWord, unclear } from "./words.ts";

const MAX_COMMAND_LENGTH = 10_000;
const MAX_NESTING = 4;
const MAX_STEPS = 100;
const MAX_GLOBS = 30;
const SHELL = /^(\/bin\/|\/usr\/bin\/)?(ba|z)?sh$/;
/** Control characters and a line break inside a word are where shells and parsers disagree. */
const AMBIGUOUS_TEXT = /[^\P{Cc}\n\t]|[^ ]\\\n/u;
const AFTER_HERE_DOCUMENT = /\$\(cat <<.*?\n[ \t]*\)"(.*)$/s;

/** One program that a command line may start. */
export interface Step {
  program: string;
  args: Argument[];
  cwd: string;
  /** Whether its input comes from the step before it. */
  piped: boolean;
  redirects: { use: "read" | "write"; path: string }[];
}

/** Lists every step, once for each folder in which it might run. Throws on anything but plain commands. */
export function stepsOf(commandLine: string, cwd: string): Step[] {
  if (commandLine.length > MAX_COMMAND_LENGTH) unclear(`more than ${MAX_COMMAND_LENGTH} characters`);
  const steps: Step[] = [];
  let globs = 0;

  function readScript(source: string, cwds: string[], depth: number): void {
    if (AMBIGUOUS_TEXT.test(source)) unclear("control characters or a word split over lines");
    // After an odd quote in a here-document, bash 3.2 would take a later bracket for the end of its `$(`.
    if (AFTER_HERE_DOCUMENT.exec(source)?.[1]?.includes(")")) unclear("brackets after a here-document");
    const script = parse(source);
    if (script.errors?.length) unclear("invalid syntax");
    readStatements(script.commands, cwds, depth);
  }

  function readStatements(statements: readonly Statement[], cwds: string[], depth: number): void {
    if (depth > MAX_NESTING) unclear(`more than ${MAX_NESTING} levels of nesting`);
    const visited = new Set(cwds);
    for (const { command, background } of statements) {
      if (background) unclear("a background job");
      const chain = command.type === "AndOr" ? command : { commands: [command], operators: ["&&"] };
      // Only `&&` proves that a `cd` ran and worked. Otherwise the shell may be in any folder seen so far.
      const isCertain = chain.operators.every((operator) => operator === "&&");
      let current = [...visited];
      for (const node of chain.commands) {
        current = readNode(node, isCertain ? current : [...visited], depth);
        for (const folder of current) visited.add(folder);
      }
    }
  }

  /** Returns the folders that the shell may be in if the node succeeds. */
  function readNode(node: PipelineNode, cwds: string[], depth: number): string[] {
    if (node.type === "Command") return cwds.map((folder) => readCommand(node, folder, depth, false));
    if (node.type === "Subshell") {
      readStatements(node.body.commands, cwds, depth + 1);
      return cwds;
    }
    if (node.type !== "Pipeline" || node.prefixes.length > 0) unclear("shell control flow");
    for (const [index, member] of node.commands.entries()) {
      if (member.type !== "Command") unclear("shell control flow");
      const moves = cwds.some((folder) => readCommand(member, folder, depth, index > 0) !== folder);
      if (moves) unclear("cd in a pipeline");
    }
    return cwds;
  }

  function readCommand(command: Command, folder: string, depth: number, piped: boolean): string {
    globs += command.args.filter((arg) => arg.type === "Word" && isGlob(arg)).length;
    if (globs > MAX_GLOBS) unclear(`more than ${MAX_GLOBS} wildcards`);
    const step = toStep(command, folder, piped);
    const [option, script, ...extra] = step.args;
    const isWrapper = SHELL.test(step.program) && /^-l?c$/.test(option?.text ?? "") && extra.length === 0;
    if (isWrapper && script?.matches.length === 0 && step.redirects.length === 0) {
      readScript(script.text, [folder], depth + 1);
      return folder;
    }
    if (steps.push(step) > MAX_STEPS) unclear(`more than ${MAX_STEPS} steps`);
    return step.program === "cd" ? destinationOf(step) : folder;
  }

  readScript(commandLine, [cwd], 0);
  return steps;
}

function toStep(command: Command, cwd: string, piped: boolean): Step {
  if (!command.name || command.prefix.length > 0) unclear("an assignment or a leading redirection");
  const program = readWord(command.name, cwd).text;
  if (/[*?]/.test(program)) unclear("a wildcard as its program");
  const args = command.args.map((arg) => (arg.type === "Word" ? readWord(arg, cwd) : unclear("an assignment")));
  // To dash, `a &>/dev/null b` is two commands.
  const bothStreams = command.redirects.find((redirect) => redirect.operator.startsWith("&"));
  if (bothStreams && bothStreams !== command.suffix.at(-1)) unclear("words after &>");
  return {
    program,
    args,
    cwd,
    piped: piped && !command.redirects.some((redirect) => redirect.operator === "<"),
    redirects: command.redirects.flatMap((redirect) => filesOf(redirect, cwd)),
  };
}

function filesOf(redirect: Redirection, cwd: string): Step["redirects"] {
  if (redirect.type !== "Redirect" || !redirect.target) unclear("a here-document");
  const { descriptor, operator } = redirect;
  const isUsualStream = !descriptor || (descriptor.type === "FileDescriptor" && [1, 2].includes(descriptor.value));
  const path = readWord(redirect.target, cwd).text;
  if (isUsualStream && operator === ">&" && /^[12]$/.test(path)) return [];
  // zsh reads `>!file` as a write to `file`.
  if (!isUsualStream || !/^(<|&?>>?)$/.test(operator) || /^!|[*?]/.test(path)) unclear("an unusual redirection");
  return path === "/dev/null" ? [] : [{ use: operator === "<" ? "read" : "write", path }];
}

function destinationOf({ args, cwd }: Step): string {
  const target = args[0]?.text ?? "";
  if (args.length !== 1 || /^$|^[-+]|[*?]/.test(target)) unclear("cd without one plain folder");
  const destination = resolve(cwd, target);
  if (realPath(destination) !== realPath(target, cwd)) unclear("cd to the parent of a link");
  return destination;
}
