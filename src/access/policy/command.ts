import { resolve } from "node:path";
import { isSecretPath } from "../../core/secret-files.ts";
import { expandTilde, fold } from "./paths.ts";
import { type Read, readsOf } from "./read-only.ts";
import { matchedWords, suggestCommandRule } from "./rules.ts";
import { type Step, stepsOf } from "./steps.ts";
import type { Territory } from "./territory.ts";
import type { Decision, PolicyContext } from "./types.ts";

/** Options with which git, npm and others start a program of the caller's choosing. */
const LAUNCHING_OPTION =
  /^(--(exec?|upl[\w-]*|rece[\w-]*|pre|script-shell|node-options|eval|config|template)|-(exec|execdir|ok|toolexec))(=|$)/;
const WEB_ADDRESS = /^(?!file:)[a-z+]+:\/\//i;

function firstOf<T>(items: T[], check: (item: T) => string | undefined): string | undefined {
  for (const item of items) {
    const objection = check(item);
    if (objection) return objection;
  }
  return undefined;
}

function objectionToReads(reads: Read[], cwd: string, territory: Territory): string | undefined {
  return firstOf(reads, ({ use, path, endings }) => {
    const objection = territory.objection(use, path, cwd);
    return objection ?? (use === "tree-read" ? territory.secretBelow(path, cwd, endings) : undefined);
  });
}

function objectionAsReader(step: Step, territory: Territory): string | undefined {
  const reads = readsOf(step);
  if (!reads) return `This use of ${step.program} is not known to be read-only.`;
  const output = step.redirects.find(({ use }) => use === "write");
  if (output) return `The command writes to ${output.path}.`;
  return objectionToReads([...reads, ...step.redirects], step.cwd, territory);
}

/** Whatever an unknown program might open: the word, and the paths in `--out=a`, `-oa`, `HEAD:a` or `@a`. */
function pathsIn(word: string): string[] {
  if (WEB_ADDRESS.test(word) && !word.includes("..")) return [];
  const letters = /^-[a-z]{1,8}/i.exec(word)?.[0] ?? "";
  const afterEachLetter = [...letters.slice(1)].map((_, index) => word.slice(index + 2));
  const paths = new Set([word, ...word.split(/[=:@,]/), ...afterEachLetter]);
  return [...paths].filter((path) => path !== "" && path !== "/dev/null").map(expandTilde);
}

/** A commit's message is prose, whatever paths and addresses it mentions. */
function isCommitMessage({ program, args }: Step, index: number): boolean {
  const followsFlag = /^(-a?m|--message)$/.test(args[index - 1]?.text ?? "");
  const isPlainValue = args[index]?.matches.length === 0 && !args[index].text.startsWith("-");
  return program === "git" && args[0]?.text === "commit" && followsFlag && isPlainValue;
}

/** A rule vouches for the program, not for what it is pointed at. */
function objectionUnderRule(step: Step, ruleLength: number, territory: Territory, trusted: boolean) {
  const spelledOut = step.args.slice(0, ruleLength - 1).map(({ text }) => text);
  const secret = spelledOut.find((word) => isSecretPath(fold(word)));
  if (secret) return `${secret} may hold secrets.`;
  const output = step.redirects.find(({ use }) => use === "write");
  if (output && !trusted) return `The command writes to ${output.path}.`;

  const words = step.args
    .filter((_, index) => index >= spelledOut.length && !isCommitMessage(step, index))
    .flatMap(({ text, matches }) => [text, ...matches]);
  const launcher = words.find((word) => LAUNCHING_OPTION.test(word));
  if (launcher) return `${launcher} can start another program.`;
  const named = words.flatMap(pathsIn).map((path): Read => ({ use: "write", path }));
  const searched = (readsOf(step) ?? []).filter(({ use, path }) => use === "tree-read" && !spelledOut.includes(path));
  return objectionToReads([...named, ...searched, ...step.redirects], step.cwd, territory);
}

function decideStep(step: Step, territory: Territory, context: PolicyContext): Decision {
  const misplaced = territory.objection("read", step.cwd);
  if (misplaced) return { outcome: "ask", reason: misplaced, rules: [] };
  const reason = objectionAsReader(step, territory);
  if (!reason) return { outcome: "allow" };

  const words = [step.program, ...step.args.map(({ text }) => text)];
  const isCovered = matchedWords(context.rules, words) > 0;
  const suggestion = isCovered ? undefined : suggestCommandRule(words);
  const ruleLength = matchedWords(suggestion ? [suggestion] : context.rules, words);
  const obstacle = ruleLength === 0 ? reason : objectionUnderRule(step, ruleLength, territory, context.trusted);
  if (obstacle) return { outcome: "ask", reason: obstacle, rules: [] };
  return suggestion ? { outcome: "ask", reason, rules: [suggestion] } : { outcome: "allow" };
}

/** Every step must be read-only or match a rule. Rules are offered only if they would cover the whole command. */
export function decideCommand(
  call: { command: string; cwd?: string },
  territory: Territory,
  context: PolicyContext,
): Decision {
  const cwd = expandTilde(call.cwd ?? ".");
  const misplaced = territory.objection("read", cwd);
  if (misplaced) return { outcome: "ask", reason: misplaced, rules: [] };
  if (cwd.split("/").includes("..")) return { outcome: "ask", reason: `${cwd} is not a plain folder.`, rules: [] };

  const questions = stepsOf(call.command, resolve(territory.workspace, cwd))
    .map((step) => decideStep(step, territory, context))
    .filter((decision) => decision.outcome === "ask");
  const [first] = questions;
  if (!first) return { outcome: "allow" };
  const uncoverable = questions.find(({ rules }) => rules.length === 0);
  return uncoverable ?? { ...first, rules: [...new Set(questions.flatMap(({ rules }) => rules))] };
}
