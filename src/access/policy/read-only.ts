import { gitReads } from "./git.ts";
import { hasFlag, type Options, readOptions } from "./options.ts";
import type { Step } from "./steps.ts";
import type { Use } from "./territory.ts";
import type { Argument } from "./words.ts";

/** A path that a step looks at. `endings` narrows a `tree-read` to some kinds of file. */
export interface Read {
  use: Use;
  path: string;
  endings?: string[];
}
/** Lists what a step reads, or returns nothing if it might do more than read. */
type Reader = (step: Step) => Read[] | undefined;

const HERE: Argument = { text: ".", matches: [] };
const SEARCH_FLAGS = `-i -n -v -w -x -c -l -o -q -s -H -F -P -a -e= -m= -A= -B= -C= --regexp= --max-count= --count
  --ignore-case --line-number --invert-match --word-regexp --fixed-strings --files-with-matches --only-matching`;
const GREP_FLAGS = `${SEARCH_FLAGS} -E -h -I -L -r --recursive --color --include= --exclude= --exclude-dir=`;
const RG_FLAGS = `${SEARCH_FLAGS} -S -N -U -u -g= -t= -T= -M= --glob= --type= --color= --context= --max-depth=
  --sort= --files --hidden --no-ignore --smart-case --no-heading --multiline --json`;
const FIND_SWITCH = /^(-(not|o|or|a|and|print|print0|prune|empty)|[!()])$/;
const FIND_TEST = /^-(i?name|i?path|i?regex|type|maxdepth|mindepth|size|mtime|mmin)$/;

function uses(use: Use, operands: Argument[]): Read[] {
  return operands.flatMap(({ text, matches }) => [text, ...matches]).map((path) => ({ use, path }));
}

const orHere = (operands: Argument[]) => (operands.length > 0 ? operands : [HERE]);

function withFlags(known: string, read: (options: Options, step: Step) => Read[] | undefined): Reader {
  return (step) => {
    const options = readOptions(step.args, known);
    const reads = options && read(options, step);
    return reads && [...reads, ...options.lateValues.map((path): Read => ({ use: "read", path }))];
  };
}

const printsFiles = (known: string) => withFlags(known, ({ operands }) => uses("read", operands));
const opensNothing = (known: string) => withFlags(known, () => []);

function searchReads(options: Options, searchesHere: boolean): Read[] | undefined {
  const operands = [...options.operands];
  const pattern = hasFlag(options, "-e", "--regexp") ? HERE : operands.shift();
  if (!pattern || pattern.matches.length > 0) return undefined;
  const filters = options.flags.filter(({ name }) => ["--include", "--exclude", "-g", "--glob"].includes(name));
  const narrows = filters.every(({ name, value }) => name !== "--exclude" && /^\*\.[\w.]+$/.test(value ?? ""));
  const endings = narrows && filters.length > 0 ? filters.map(({ value = "" }) => value.slice(1)) : undefined;
  return uses("tree-read", searchesHere ? orHere(operands) : operands).map((read) => ({ ...read, endings }));
}

function findReads({ args }: Step): Read[] | undefined {
  const firstTest = args.findIndex(({ text }) => /^[-!(]/.test(text));
  const folders = firstTest === -1 ? args : args.slice(0, firstTest);
  const tests = args.slice(folders.length);
  if (tests.some(({ matches }) => matches.length > 0)) return undefined;
  for (let test = tests.shift(); test; test = tests.shift()) {
    if (FIND_TEST.test(test.text)) tests.shift();
    else if (!FIND_SWITCH.test(test.text)) return undefined;
  }
  return uses("tree-names", orHere(folders));
}

const READERS = new Map<string, Reader>(
  Object.entries({
    cd: ({ args }) => uses("read", args),
    pwd: opensNothing("-L -P"),
    true: opensNothing(""),
    echo: () => [],
    whoami: opensNothing(""),
    uname: opensNothing("-a -s -r -m"),
    tr: opensNothing("-c -d -s"),
    date: ({ args }) => (args.every(({ text }) => /^(-u$|\+)/.test(text)) ? [] : undefined),
    which: ({ args }) => (args.every(({ text }) => /^\w[\w.+-]*$/.test(text)) ? [] : undefined),
    ls: withFlags("-1 -a -A -d -F -h -i -l -n -p -r -R -s -S -t --all --color", (options) =>
      uses(hasFlag(options, "-R") ? "tree-names" : "name", orHere(options.operands)),
    ),
    du: withFlags("-a -c -h -k -m -s -d= --max-depth=", ({ operands }) => uses("tree-names", orHere(operands))),
    find: findReads,
    cat: printsFiles("-A -b -e -E -n -s -t -T -v"),
    head: printsFiles("-0 -q -c= -n= --lines= --bytes="),
    tail: printsFiles("-0 -q -c= -n= --lines= --bytes="),
    wc: printsFiles("-c -l -L -m -w"),
    nl: printsFiles("-b= -w="),
    cut: printsFiles("-s -b= -c= -d= -f="),
    sort: printsFiles("-b -f -h -n -r -s -u -V -k= -t="),
    // A second operand of uniq is a file to write.
    uniq: withFlags("-c -d -i -u", ({ operands, afterDashes }, { args }) => {
      const reads = uses("read", operands);
      const endsInFile = reads.length === 1 && !afterDashes && operands[0] === args.at(-1);
      return reads.length === 0 || endsInFile ? reads : undefined;
    }),
    sed: withFlags("-n", ({ operands: [script, ...files] }) =>
      /^(\d+(,(\d+|\$))?p;?)+$/.test(script?.text ?? "") ? uses("read", files) : undefined,
    ),
    grep: withFlags(GREP_FLAGS, (options) => searchReads(options, hasFlag(options, "-r", "--recursive"))),
    rg: withFlags(RG_FLAGS, (options, { piped }) =>
      hasFlag(options, "--files") ? uses("tree-names", orHere(options.operands)) : searchReads(options, !piped),
    ),
    git: gitReads,
  } satisfies Record<string, Reader>),
);

export function isReaderProgram(program: string): boolean {
  return READERS.has(program);
}

/** Everything that a step reads, or nothing if it is not known to be read-only. */
export function readsOf(step: Step): Read[] | undefined {
  const reads = READERS.get(step.program)?.(step);
  const globs = step.args.filter(({ matches }) => matches.length > 0);
  return reads && [...reads, ...uses("name", globs)];
}
