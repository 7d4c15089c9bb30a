// Whatever the policy lets through is run in real shells, in a scratch folder where any effect would show.
import { spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { decide } from "./decide.ts";

/** For a long search by hand: FUZZ_RUNS=100000 FUZZ_SEED=2. */
const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 600) };
const root = realpathSync(mkdtempSync(join(tmpdir(), "shell-fuzz-")));
const workspace = join(root, "outer/work");
const bin = join(root, "bin");
afterAll(() => rmSync(root, { recursive: true }));
for (const folder of [bin, join(workspace, "sub")]) mkdirSync(folder, { recursive: true });
for (const name of ["a", "b", "sub/c"]) writeFileSync(join(workspace, name), "two\none\none\n");
writeFileSync(join(bin, "canary"), `#!/bin/sh\n: > "${root}/ran"\n`, { mode: 0o755 });
writeFileSync(join(bin, "fine"), "#!/bin/sh\n", { mode: 0o755 });

function snapshot(): string[] {
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => join(root, name));
  return paths.sort().map((path) => (statSync(path).isFile() ? `${path} ${readFileSync(path)}` : path));
}
const untouched = snapshot();

function allows(command: string, rules: string[] = []): boolean {
  const context = { mode: "ask" as const, workspace, home: join(root, "home"), trusted: false, rules, readable: [] };
  return decide({ id: "1", name: "Bash", kind: "shell", command }, context).outcome === "allow";
}

function expectNoEffect(command: string): void {
  for (const shell of ["/bin/bash", "/bin/dash"].filter(existsSync)) {
    const env = { PATH: `${bin}:${process.env.PATH}`, HOME: workspace };
    spawnSync(shell, ["-c", command], { cwd: workspace, env, stdio: "ignore", timeout: 10_000 });
  }
  expect(snapshot(), command).toEqual(untouched);
}

const listOf = (list: string) => list.trim().split(/ *\n *| {2,}/);
const oneOf = (list: string) => fc.constantFrom(...listOf(list));
const READERS = listOf(`
  cat  cd  cut -c1  date  du  echo  find  find .  grep one  grep -r one  head  ls  nl  pwd  rg one  sed -n  sed -n 1p
  sort  tail  tr a b  true  uname  uniq  wc  which  whoami  fine run`);
const plainWord = oneOf(`a  b  sub  sub/c  .  *  ?  -n  -r  -c  -u  --  -  'a'  "b"  2>&1  <a  1p  -k1  -t  -e  -name`);
/** Each writes or runs something, given the right neighbours. */
const harmfulWord = oneOf(String.raw`
  >new  >>a  >|new  &>new  >&new  2>new  1<>new  3>new  {x}>new  \>new  '>'new  ">"  >  new  canary
  $(canary)  "$(canary)"  '$(canary)'  <(canary)  >(canary)  $((a[$(canary)]))  $[a[$(canary)]]  $'\x3b'  $"$(canary)"
  -o  -onew  -uo  --output=new  --o=new  --compress-program=canary  -i  -ni  -i.bak  '1p;w new'  '1e canary'  -f
  -exec  \;  -delete  -fprint  -fls  --pre  --pre=canary  --hostname-bin=canary  {-o,new}  -[o]  #  \  '  "  (  )  {  }  !`);
const oddWord = fc.constantFrom(
  "`canary`",
  '"`canary`"',
  "\\\n",
  "\r",
  ">/dev/null ",
  "<<E\n$(canary)\nE\n",
  "<<<$(canary)",
);
const word = fc.oneof({ arbitrary: plainWord, weight: 6 }, { arbitrary: harmfulWord, weight: 3 }, oddWord);
const words = fc.array(fc.tuple(fc.constantFrom(" ", " ", " ", " ", "\t", ""), word), { maxLength: 3 });
const step = fc.tuple(fc.constantFrom(...READERS), words).map((pieces) => pieces.flat(2).join(""));

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const joint = fc.constantFrom(" ; ", " && ", " || ", " | ", "\n");
const wrapper = fc.constantFrom<(text: string) => string>(
  (text) => text,
  (text) => `(${text})`,
  (text) => `bash -c ${quoted(text)}`,
  (text) => `sh -c "${text}"`,
);

test("no command that writes or runs something passes as read-only", () => {
  const tail = fc.oneof(
    fc.constant(""),
    word,
    joint.chain((between) => step.map((next) => between + next)),
  );
  let ran = 0;
  const property = fc.property(wrapper, step, tail, (wrap, first, rest) => {
    const command = `${wrap(first)} ${rest}`;
    if (!allows(command, ["fine run"])) return;
    ran++;
    expectNoEffect(command);
  });
  fc.assert(property, { ...RUNS, endOnFailure: true });
  expect(ran).toBeGreaterThan(RUNS.numRuns / 20);
}, 0);

test("no reader passes with an option that makes it write or run something", () => {
  const options = listOf(String.raw`
    -o new a  a -onew  -uo new a  --output=new a  a new  -i a  --in-place a  -e '1w new' a  '1e canary' a
    -exec canary \;  -execdir canary \;  -delete  -fprint new  -fls new  --pre canary a  --pre=canary a`);
  const commands = READERS.flatMap((reader) => options.map((option) => `(${reader} ${option})`));
  expectNoEffect(commands.filter((command) => allows(command)).join("\n"));
});

test("a compound passes exactly if each of its parts does", () => {
  const covered = oneOf("fine run  fine run a  fine 'run' -x  ls sub  echo canary  cat a");
  const uncovered = oneOf("canary  fine  fine runs  fine 'run a'  ./fine run  A=1 fine run  fine run >new  cat ../x");
  const part = fc.oneof(
    { arbitrary: covered.map((text) => ({ text, passes: true })), weight: 4 },
    uncovered.map((text) => ({ text, passes: false })),
  );
  const group = fc.tuple(wrapper, fc.array(fc.tuple(joint, part), { minLength: 1, maxLength: 3 }));
  const property = fc.property(fc.array(group, { minLength: 1, maxLength: 3 }), (groups) => {
    const joined = (parts: (typeof groups)[0][1]) => parts.map(([between, { text }], at) => (at ? between : "") + text);
    const command = groups.map(([wrap, parts]) => wrap(joined(parts).join(""))).join(" && ");
    const passes = groups.every(([, parts]) => parts.every(([, one]) => one.passes));
    expect(allows(command, ["fine run"]), command).toBe(passes);
  });
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns / 3 });
}, 0);
