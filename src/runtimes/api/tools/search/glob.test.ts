import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { putFiles } from "../../../../../tests/support/real-clis.ts";
import { ignoreRules } from "./glob.ts";

const FILES = ["a", "ab", "a.b", "{a,b}", "b/a", "b/b/ab", "b/a.b/a"];

/** A folder's verdict holds for all that is in it. */
function isIgnored(rules, file: string): boolean {
  const steps = file.split("/").map((_, index, names) => `/top/${names.slice(0, index + 1).join("/")}`);
  const paths = steps.map((path, index) => (index < steps.length - 1 ? `${path}/` : path));
  return paths.some((path) => rules.findLast(({ pattern }) => pattern.test(path))?.ignores);
}

test("a .gitignore leaves out the files that git leaves out", () => {
  const piece = fc.constantFrom("a", "b", ".", "*", "?", "[ab]", "[!a]", "{a,b}", "\\a");
  const name = fc.oneof(
    { weight: 4, arbitrary: fc.string({ unit: piece, minLength: 1, maxLength: 3 }) },
    fc.constant("**"),
  );
  const rule = fc
    .tuple(
      fc.constantFrom("", "", "!", "/"),
      fc.array(name, { minLength: 1, maxLength: 3 }),
      fc.constantFrom("", "/", " "),
    )
    .map(([start, names, end]) => start + names.join("/") + end);
  const texts = fc
    .sample(fc.array(rule, { minLength: 1, maxLength: 4 }), { seed: 1, numRuns: 40 })
    .map((rules) => rules.join("\n"));

  const root = mkdtempSync(join(tmpdir(), "trunkline-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const git = (...args) => execFileSync("git", args, { cwd: root, env: { PATH: process.env.PATH }, encoding: "utf8" });
  git("init", "--quiet");
  for (const [index, text] of texts.entries()) {
    putFiles(join(root, String(index)), { ".gitignore": text, ...Object.fromEntries(FILES.map((file) => [file, ""])) });
  }
  const kept = new Set(git("ls-files", "--others", "--exclude-standard").split("\n"));
  for (const [index, text] of texts.entries()) {
    const rules = ignoreRules(text, "/top");
    expect
      .soft(
        FILES.filter((file) => !isIgnored(rules, file)),
        text,
      )
      .toEqual(FILES.filter((file) => kept.has(`${index}/${file}`)));
  }
});
